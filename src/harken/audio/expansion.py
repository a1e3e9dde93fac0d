"""Time expansion, as a bat detector declares it in GUANO metadata."""

import math
import re
from collections.abc import Mapping
from dataclasses import replace

from harken.core.recordings import Header

_NUMBER = re.compile(r"\d{1,9}(?:\.\d+)?", re.ASCII)


def undo_expansion(stored: Header, guano: Mapping[str, str], *, max_rate_hz: int) -> Header:
    """The header in real-world time. Some programs restore the real rate and leave `TE` behind."""
    fields = {key: float(guano[key]) for key in ("TE", "Samplerate", "Length") if _NUMBER.fullmatch(guano.get(key, ""))}
    factor = fields.get("TE", 1)
    if factor <= 1 or _is_already_real(stored, factor, fields):
        return stored
    rate_hz = stored.rate_hz * factor
    if rate_hz > max_rate_hz:
        return replace(stored, flaw=stored.flaw or f"Its time expansion of {factor:g} cannot be right and is ignored.")
    stated_hz = fields.get("Samplerate", 0)
    # The stored rate is a rounded quotient, so the stated one is more exact.
    return replace(stored, rate_hz=round(stated_hz if abs(stated_hz - rate_hz) < factor else rate_hz), expansion=factor)


def _is_already_real(stored: Header, factor: float, fields: dict[str, float]) -> bool:
    length_s = fields.get("Length", 0)
    if "Samplerate" not in fields:
        return math.isclose(length_s, stored.duration_s, rel_tol=0.1)
    says_expanded = math.isclose(length_s, stored.duration_s / factor, rel_tol=0.1)
    return fields["Samplerate"] == stored.rate_hz and not says_expanded
