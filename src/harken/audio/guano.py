"""GUANO, the metadata of bat detectors and field recorders: lines of `key: value` in a WAV chunk."""

import re
from collections.abc import Mapping

_KEYS = {
    "device": "Serial",
    "make": "Make",
    "model": "Model",
    "firmware": "Firmware Version",
    "site": "Site Name",
    "elevation_m": "Loc Elevation",
    "temperature_c": "Temperature Int",
    "air_temperature_c": "Temperature Ext",
    "humidity_percent": "Humidity",
    "species_auto_id": "Species Auto ID",
    "species_manual_id": "Species Manual ID",
    "note": "Note",
}
_NAMES = {key: name for name, key in _KEYS.items()} | {
    "NABat|Site Name": "site",
    "OAD|Battery Voltage": "battery_v",
    "OAD|Deployment ID": "deployment",
    "WA|Song Meter|Prefix": "prefix",
}
_NUMERIC = frozenset({"elevation_m", "temperature_c", "air_temperature_c", "humidity_percent", "battery_v"})
_NUMBER = re.compile(r"[-+]?\d+(?:\.\d+)?", re.ASCII)
_POSITION = re.compile(rf"({_NUMBER.pattern})[\s,]+({_NUMBER.pattern})", re.ASCII)
_GAIN = re.compile(rf'"gain": ?"?({_NUMBER.pattern})', re.ASCII)
_NOT_IN_NAME = re.compile(r"\W+")
_NOT_IN_KEY = re.compile(r"[:\s\0]+")
_BLANK = " \t\r\0"


def parse_guano(chunk: bytes) -> dict[str, str]:
    """The keys that have a value."""
    lines = (line.partition(":") for line in chunk.decode("utf-8-sig", "replace").split("\n"))
    return {key.strip(_BLANK): value for key, _, padded in lines if (value := padded.strip(_BLANK))}


def guano_fields(guano: Mapping[str, str]) -> dict[str, str]:
    fields = {}
    for key, value in guano.items():
        if name := _NAMES.get(key):
            if name not in _NUMERIC or _NUMBER.fullmatch(value):
                fields[name] = value.replace("\\n", "\n") if name == "note" else value
        elif key.startswith("User|"):
            fields["user_" + _NOT_IN_NAME.sub("_", key[5:].lower()).strip("_")] = value
    if gain := _GAIN.search(guano.get("WA|Song Meter|Audio settings", "")):
        fields["gain"] = gain[1]
    return fields | position_fields(guano.get("Loc Position", ""))


def position_fields(text: str) -> dict[str, str]:
    """From latitude and longitude in degrees. A recorder without a position writes 0 0."""
    if not (found := _POSITION.fullmatch(text)):
        return {}
    latitude, longitude = float(found[1]), float(found[2])
    is_place = (latitude or longitude) and abs(latitude) <= 90 and abs(longitude) <= 180
    return {"latitude": found[1], "longitude": found[2]} if is_place else {}


def format_guano(guano: Mapping[str, str], fields: Mapping[str, str]) -> bytes:
    """GUANO's own keys, and then fields: under the key that GUANO has for them, or else as the user's."""
    entries = {"GUANO|Version": "1.0", **guano}
    position = f"{fields.get('latitude')} {fields.get('longitude')}"
    if placed := position_fields(position):
        entries["Loc Position"] = position
    for name, value in fields.items():
        if value and name not in placed:
            is_standard = name in _KEYS and (name not in _NUMERIC or _NUMBER.fullmatch(value))
            key = _KEYS[name] if is_standard else "User|" + _NOT_IN_KEY.sub("_", name)
            entries[key] = "\\n".join(value.replace("\0", "").splitlines())
    text = "\n".join(f"{key}: {value}" for key, value in entries.items()).encode(errors="replace")
    return text + b" " * (len(text) % 2)
