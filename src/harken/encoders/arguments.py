"""What follows the colon in an encoder's name: something named, then settings, as in `perch.onnx,rate=32000`."""

import math
import re
from collections.abc import Sequence

from harken.core.errors import InputError
from harken.core.words import some

_SETTING = re.compile(r"(?:^|,)\s*(\w+)\s*=")


def split_argument(kind: str, argument: str, keys: Sequence[str]) -> tuple[str, dict[str, str]]:
    """A comma parts them only before `key=`, so that a file's name may hold commas."""
    named, *rest = (part.strip() for part in _SETTING.split(argument))
    settings = dict(zip(map(str.lower, rest[::2]), rest[1::2], strict=True))
    if unknown := [key for key in settings if key not in keys]:
        raise InputError(f"The encoder {kind} has no setting {unknown[0]!r}. It has {some(keys)}.")
    return named, settings


def refuse_argument(kind: str, argument: str) -> None:
    if argument:
        raise InputError(f"The encoder {kind} takes nothing after its name, but was given {argument!r}.")


def number(text: str, name: str, *, unit: str, least: float, most: float) -> float:
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not least <= value <= most:
        raise InputError(f"The encoder's {name} must be a number of {unit} from {least:,} to {most:,}, not {text!r}.")
    return value
