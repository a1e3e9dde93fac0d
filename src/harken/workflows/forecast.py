"""What a search will cost: disk from the headers, and time from a trial on the workers that will do it."""

import logging
import time
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from functools import partial
from operator import call
from typing import NamedTuple

from harken.core.errors import UnreadableAudioError
from harken.core.recordings import Recording
from harken.core.words import counted, duration
from harken.features.levels import index_bank
from harken.jobs.runner import Pool
from harken.search.engine import Sweep
from harken.search.stretches import Stretch, Stretches
from harken.store.cache import FOLDER_VARIABLE, LIMIT_VARIABLE, Cache, Shelf
from harken.workflows.indexing import Index, LevelReader, Piece, index_pieces

_LONG_S = 10
# Less work than this is not worth the time of a trial.
_FEWEST_PIECES, _FEWEST_BATCHES = 200, 100
_TRIAL_PIECES = 5


class Backlog(NamedTuple):
    """The part of the index that is yet to be made, and where it goes."""

    shelf: Shelf
    bank_for: Index
    n_pieces: int
    n_bytes: int
    trial: list[tuple[Recording, Piece]]
    """A few of the pieces, at random."""


def lend_index(cache: Cache, recordings: Collection[Recording], index: Index = index_bank) -> Backlog:
    """Make room for the index of these recordings, and say so if it will not fit."""
    sizes, owners = {}, {}
    for recording in recordings:
        for piece in index_pieces(recording, index):
            sizes[piece.key], owners[piece.key] = piece.n_bytes, recording
    shelf, lacking = cache.lend(sizes)
    if (left_out := sum(sizes[key] for key in lacking if key > shelf.last_key)) and cache.limit_bytes != 0:
        logging.getLogger("harken").info(
            f"The index takes {_size(sum(sizes.values()))}, of which {_size(left_out)} will not fit in {cache.folder}, "
            f"so every search decodes that part again. {LIMIT_VARIABLE} sets the limit and {FOLDER_VARIABLE} the place."
        )
    chosen = lacking[:: -(-len(lacking) // _TRIAL_PIECES) or 1]  # Keys are hashes.
    trial = [(owners[key], piece) for key in chosen for piece in index_pieces(owners[key], index) if piece.key == key]
    return Backlog(shelf, index, len(lacking), sum(sizes[key] for key in lacking), trial)


def announce(backlog: Backlog, sweep: Sweep, batches: Sequence[Stretches], pool: Pool) -> None:
    """Say how long it will take to index the backlog and to sweep `batches`, if that is long."""
    if backlog.n_pieces < _FEWEST_PIECES and len(batches) < _FEWEST_BATCHES:
        return
    n_stretches = sum(map(len, batches))
    trials = [
        partial(_seconds_per_byte, backlog),
        partial(_seconds_per_cell, sweep.function, sweep.sample[: -(-n_stretches // len(batches))]),
    ]
    per_byte_s, per_cell_s = pool.run(call, trials, title="Estimating")
    n_workers, n_cells = pool.count_workers(), sum(int(batch.n_cells.sum()) for batch in batches)
    total_s = (per_byte_s * backlog.n_bytes + per_cell_s * n_cells) / min(n_workers, len(batches))
    if total_s >= _LONG_S:
        disk = f", and {_size(backlog.n_bytes)} for the index" if backlog.n_pieces >= _FEWEST_PIECES else ""
        logging.getLogger("harken").info(
            f"The search should take about {duration(total_s)} on {counted(n_workers, 'worker')}{disk}. "
            "If it is stopped, the same command goes on from there."
        )


def _seconds_per_byte(backlog: Backlog) -> float:
    spent_s, n_bytes = 0.0, 0
    with LevelReader(backlog.shelf, backlog.bank_for) as reader:
        for recording, piece in backlog.trial:
            with suppress(UnreadableAudioError):  # The search itself will report it.
                reader.compute_index(recording, piece.start_frame, piece.start_frame + 1)  # Opens the file.
                spent_s += _timed(partial(reader.compute_index, recording, piece.start_frame, piece.stop_frame))
                n_bytes += piece.n_bytes * recording.header.n_channels
    return spent_s / max(n_bytes, 1)


def _seconds_per_cell(function: Callable[[Iterable[Stretch]], object], stretches: Sequence[Stretch]) -> float:
    function(stretches)  # Loads or compiles the kernels.
    return _timed(partial(function, stretches)) / sum(one.n_cells for one in stretches)


def _timed(work: Callable[[], object]) -> float:
    start_s = time.perf_counter()
    work()
    return time.perf_counter() - start_s


def _size(n_bytes: int) -> str:
    return f"{n_bytes / 1e9:,.1f} GB" if n_bytes >= 1e9 else f"{n_bytes / 1e6:.3g} MB"
