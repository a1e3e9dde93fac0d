"""The user's own files that a collection was made from, none of which an output may replace."""

from pathlib import Path

from harken.core.errors import InputError
from harken.core.output import PathName
from harken.store.tallies import stored_sets
from harken.workflows.workspace import Workspace


def inputs_of(workspace: Workspace, out: PathName | None) -> list[Path]:
    """AUDIO, the sheets, and the tables of all sets, whichever of them the verb works on."""
    with workspace.collection.reading() as db:
        origins = [Path(one.origin) for one in stored_sets(db) if one.verb == "import"]
    # A set remembers its folder, but not which files in it were tables.
    inside = [Path(out)] if out is not None and not set(origins).isdisjoint(Path(out).resolve().parents) else []
    return [*workspace.inputs, *origins, *filter(_holds_events, inside)]


def _holds_events(path: Path) -> bool:
    from harken.formats.events import read_annotations

    try:
        read_annotations(path)
    except InputError:
        return False
    return path.is_file()
