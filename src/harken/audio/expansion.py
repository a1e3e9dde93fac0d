"""Time expansion, as a bat detector declares it in GUANO metadata."""

import math
import re
from dataclasses import replace

from harken.core.recordings import Header

_FIELD = re.compile(rb"^[ \t]*(TE|Samplerate|Length)[ \t]*:[ \t]*(\d{1,9}(?:\.\d+)?)[ \t\r\0]*$", re.MULTILINE)


def undo_expansion(stored: Header, guano: bytes) -> Header:
    """The header in real-world time. Some programs restore the real rate and leave `TE` behind."""
    fields = {name: float(value) for name, value in _FIELD.findall(guano)}
    factor = fields.get(b"TE", 1)
    if factor <= 1 or _is_already_real(stored, factor, fields):
        return stored
    rate_hz = stored.rate_hz * factor
    stated_hz = fields.get(b"Samplerate", 0)
    # The stored rate is a rounded quotient, so the stated one is more exact.
    return replace(stored, rate_hz=round(stated_hz if abs(stated_hz - rate_hz) < factor else rate_hz), expansion=factor)


def _is_already_real(stored: Header, factor: float, fields: dict[bytes, float]) -> bool:
    length_s = fields.get(b"Length", 0)
    if b"Samplerate" not in fields:
        return math.isclose(length_s, stored.duration_s, rel_tol=0.1)
    says_expanded = math.isclose(length_s, stored.duration_s / factor, rel_tol=0.1)
    return fields[b"Samplerate"] == stored.rate_hz and not says_expanded
