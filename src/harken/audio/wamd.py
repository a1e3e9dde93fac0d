"""The `wamd` chunk of Wildlife Acoustics' recorders, which older Song Meters write in place of GUANO."""

import struct

_ENTRY = struct.Struct("<HI")
_GUANO_KEYS = {
    0x01: "Model",
    0x02: "Serial",
    0x03: "Firmware Version",
    0x04: "WA|Song Meter|Prefix",
    0x05: "Timestamp",
    0x0A: "Note",
    0x0B: "Species Auto ID",
    0x0C: "Species Manual ID",
}
_POSITION, _EXPANSION = 0x06, 0x0F
_SIGNS = {"N": "", "E": "", "S": "-", "W": "-"}
_MAX_ENTRIES = 100


def parse_wamd(chunk: bytes) -> dict[str, str]:
    """The same facts under GUANO's keys."""
    guano = {}
    offset = 0
    for _ in range(_MAX_ENTRIES):
        if offset + _ENTRY.size > len(chunk):
            break
        kind, size = _ENTRY.unpack_from(chunk, offset)
        offset += _ENTRY.size + size
        value = chunk[offset - size : offset]
        if kind == _EXPANSION:
            guano["TE"] = str(int.from_bytes(value[:2], "little"))
        elif kind == _POSITION:
            guano["Loc Position"] = _position(value.decode(errors="replace"))
        elif kind in _GUANO_KEYS and (text := value.decode(errors="replace").strip(" \0")):
            guano[_GUANO_KEYS[kind]] = text
    return guano


def _position(text: str) -> str:
    """From `WGS84,42.4,N,71.4,W`, or `WGS84,42.4,-71.4` as an Echo Meter Touch has it."""
    parts = [part.strip(" \0") for part in text.split(",")[1:5]]
    if len(parts) == 4 and parts[1] in _SIGNS and parts[3] in _SIGNS:
        return f"{_SIGNS[parts[1]]}{parts[0]} {_SIGNS[parts[3]]}{parts[2]}"
    return " ".join(parts[:2])
