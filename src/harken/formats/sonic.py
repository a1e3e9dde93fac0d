"""Layers exported from Sonic Visualiser: boxes, regions, notes and instants."""

from xml.parsers import expat

from harken.core.errors import InputError
from harken.formats.files import NotATableError
from harken.formats.tables import Grid


def parse_layer(data: bytes, *, source: str) -> Grid:
    grid = Grid(source, ("start_s", "end_s", "label", "low_hz", "high_hz"))
    elements = _elements(data, source)
    models = {found.get("dataset"): found for _, tag, found in elements if tag == "model"}
    model: dict[str, str] = {}
    for line, tag, found in elements:
        if tag == "dataset":
            model = models.get(found.get("id"), {})
        elif tag == "point":
            try:
                grid.add(line, _row(found, model))
            except (KeyError, ValueError, ZeroDivisionError) as error:
                problem = "this point lacks a frame, a frequency or its model's sample rate"
                raise InputError(f"{source}, row {line}: {problem}. Export the layer again.") from error
    return grid


def _row(point: dict[str, str], model: dict[str, str]) -> list[object]:
    rate_hz, frame = float(model["sampleRate"]), float(point["frame"])
    band: list[object] = ["", ""]
    if "extent" in point and model.get("units", "Hz") == "Hz":  # Only a box has a height.
        band = [float(point["value"]), round(float(point["value"]) + float(point["extent"]), 6)]
    return [frame / rate_hz, (frame + float(point.get("duration", 0))) / rate_hz, point.get("label", ""), *band]


def _elements(data: bytes, source: str) -> list[tuple[int, str, dict[str, str]]]:
    """Each element's line, tag and attributes. Entities are refused, so that a file cannot swell or name others."""
    parser = expat.ParserCreate()
    elements: list[tuple[int, str, dict[str, str]]] = []
    foreign = NotATableError(f"{source} is not a layer from Sonic Visualiser, the only XML that Harken reads.")

    def start(tag: str, attributes: dict[str, str]) -> None:
        if not elements and tag != "sv":
            raise foreign
        elements.append((parser.CurrentLineNumber, tag, attributes))

    def refuse(*_: object) -> None:
        raise InputError(f"{source} declares XML entities, which Sonic Visualiser never does. Export the layer again.")

    parser.StartElementHandler, parser.EntityDeclHandler = start, refuse
    try:
        parser.Parse(data.lstrip(), True)
    except InputError:
        raise
    except (expat.ExpatError, LookupError, ValueError) as error:
        raise InputError(f"{source} is damaged ({error}). Export the layer again.") from error
    return elements
