"""`transformers:MODEL[,window=SECONDS]`: an audio model of the transformers library, by hub name or folder."""

from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from harken.core.errors import InputError
from harken.encoders.arguments import number, split_argument
from harken.encoders.folders import Kind, model_of
from harken.encoders.layered import SHORTEST_S, Network, layered_encoder
from harken.encoders.protocol import Encoder

_AUDIO = Kind("an audio model", ("config.json",), one_of=("preprocessor_config.json", "processor_config.json"))
_LONGEST_WINDOW_S = 60


@dataclass(frozen=True, slots=True)
class _Folder:
    path: Path
    window_s: float | None
    version: str

    def open(self) -> Network:
        from harken.encoders.networks import open_network

        return open_network(self.path, self.window_s)


def load(argument: str, /, *, rate_hz: int) -> Encoder:
    name, settings = split_argument("transformers", argument, ["window"])
    if not name:
        raise InputError("Name the model by its hub name or folder, as in transformers:openai/whisper-tiny.")
    window_s = None
    if "window" in settings:
        window_s = number(settings["window"], "window", unit="seconds", least=SHORTEST_S, most=_LONGEST_WINDOW_S)
    model = model_of(name, _AUDIO)
    source = _Folder(model.folder, window_s, f"transformers 1, {model.version}, window {window_s}")
    return layered_encoder(source, library=version("transformers"), rate_hz=rate_hz)
