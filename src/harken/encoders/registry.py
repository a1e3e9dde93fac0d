"""From a name, as `--encoder` takes it, to an encoder."""

from importlib.metadata import EntryPoint, entry_points
from pathlib import Path

from harken.core.errors import InputError
from harken.core.words import some
from harken.encoders.protocol import Encoder, Factory

DEFAULT = "bands"
GROUP = "harken.encoders"
_BUILT_IN = ("bands", "mfcc80", "mel", "descriptors", "yamnet", "birdnet", "transformers", "avex", "onnx")


def load_encoder(name: str, *, rate_hz: int) -> Encoder:
    """`rate_hz` is the lowest sample rate among the sounds that will be compared."""
    kind, _, argument = full_name(name).partition(":")
    return _factory(kind)(argument, rate_hz=rate_hz)


def full_name(name: str) -> str:
    """As KIND or KIND:ARGUMENT, where a model's file, folder or hub name was given alone."""
    kind = name.partition(":")[0].lower()
    if kind in _BUILT_IN or kind in _plugins():
        return kind + name[len(kind) :]
    if name.lower().endswith(".onnx"):
        return f"onnx:{name}"
    if "/" in name or Path(name).is_dir():
        return f"transformers:{name}"
    raise InputError(
        f"There is no encoder {name!r}. There are {some([*_BUILT_IN, *_plugins()], 30)}; "
        "or give a model's hub name, folder or .onnx file, or your own vectors as columns:GLOB or vectors:FILE."
    )


def _factory(kind: str) -> Factory:
    point = EntryPoint(kind, f"harken.encoders.{kind}:load", GROUP) if kind in _BUILT_IN else _plugins()[kind]
    factory: Factory = point.load()
    return factory


def _plugins() -> dict[str, EntryPoint]:
    return {point.name.lower(): point for point in entry_points(group=GROUP)}
