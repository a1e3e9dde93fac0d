"""Find, count and compare the sounds in any collection of recordings."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from harken.bands.envelopes import Envelopes as Envelopes
    from harken.bands.envelopes import band_envelopes as band_envelopes
    from harken.bands.forks import Forks as Forks
    from harken.bands.maps import BandMap as BandMap
    from harken.core.errors import HarkenError as HarkenError
    from harken.core.errors import InputError as InputError
    from harken.workflows.barks import barks as barks
    from harken.workflows.classify import classify as classify
    from harken.workflows.compare import compare as compare
    from harken.workflows.demo import demo as demo
    from harken.workflows.discover import discover as discover
    from harken.workflows.embed import embed as embed
    from harken.workflows.export import export as export
    from harken.workflows.find import find as find
    from harken.workflows.label import label as label
    from harken.workflows.remove import remove as remove
    from harken.workflows.repertoire import repertoire as repertoire
    from harken.workflows.review import review as review
    from harken.workflows.score import score as score
    from harken.workflows.segment import segment as segment
    from harken.workflows.status import add as add
    from harken.workflows.status import status as status
    from harken.workflows.structure import structure as structure
    from harken.workflows.summarize import summarize as summarize
    from harken.workflows.tune import tune as tune

__version__ = "0.1.0.dev0"

# Imported on first use, so that `harken --help` loads no numerical library.
_MODULES = {
    "BandMap": "bands.maps",
    "Envelopes": "bands.envelopes",
    "Forks": "bands.forks",
    "HarkenError": "core.errors",
    "InputError": "core.errors",
    "add": "workflows.status",
    "band_envelopes": "bands.envelopes",
    "barks": "workflows.barks",
    "classify": "workflows.classify",
    "compare": "workflows.compare",
    "demo": "workflows.demo",
    "discover": "workflows.discover",
    "embed": "workflows.embed",
    "export": "workflows.export",
    "find": "workflows.find",
    "label": "workflows.label",
    "remove": "workflows.remove",
    "repertoire": "workflows.repertoire",
    "review": "workflows.review",
    "score": "workflows.score",
    "segment": "workflows.segment",
    "status": "workflows.status",
    "structure": "workflows.structure",
    "summarize": "workflows.summarize",
    "tune": "workflows.tune",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module 'harken' has no attribute {name!r}")
    return getattr(import_module(f"harken.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
