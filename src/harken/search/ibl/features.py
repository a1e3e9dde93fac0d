"""Frames in their context, as the vectors between which distances are taken."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from harken.core.arrays import Floats, Ints
from harken.core.errors import InputError
from harken.search.ibl.frames import FEWEST_TICKS, Frames
from harken.search.ibl.settings import WEIGHTS, IblSettings

_COLUMNS, _GROUPS = 5, 5
_RANGE_DB, _SHAPE_RANGE_DB = 40, 20
"""Under the loudest part. Anything fainter is mostly the recording's own noise."""
_ALIKE_DB = 6
"""A neighbouring frame whose volume differs by much more than this belongs to another sound."""
_FLAT_TRACE = 1.0
"""A trace that moves by less than this, in decibels or in forks, has no shape to correlate."""


class View(NamedTuple):
    """The forks that are used, and how far apart two lie whose agreement was measured."""

    forks: slice
    partner: int


class Features(NamedTuple):
    values: Floats
    """Rows x features."""
    weights: Floats
    forks: Ints
    """For each feature, the first and the last of the view's forks that it draws on."""


def margin(settings: IblSettings) -> int:
    """The frames that `describe` needs on either side. A trace needs a neighbour even with no context."""
    return max(settings.context, 1)


def check_weights(settings: IblSettings) -> None:
    if not _weights(settings):
        raise InputError(
            f"Every weight is 0, so there is nothing to match. Flutter counts only with {FEWEST_TICKS} ticks or more."
        )


def describe(frames: Frames, rows: Ints, view: View, settings: IblSettings) -> Features:
    """Each kind of feature shares its weight among its members."""
    context, weights = _Context(frames, rows, view, settings), _weights(settings)
    blocks = [_BLOCKS[name](context) for name in weights]
    shares = [
        np.full(len(forks), weight / len(forks), np.float32)
        for weight, (_, forks) in zip(weights.values(), blocks, strict=True)
    ]
    values, forks = zip(*blocks, strict=True)
    return Features(np.concatenate(values, axis=1, dtype=np.float32), np.concatenate(shares), np.concatenate(forks))


def _weights(settings: IblSettings) -> dict[str, float]:
    usable = [name for name in WEIGHTS if name != "flutter_weight" or settings.ticks >= FEWEST_TICKS]
    return {name: getattr(settings, name) for name in usable if getattr(settings, name)}


_Block = tuple[Floats, Ints]


class _Context:
    def __init__(self, frames: Frames, rows: Ints, view: View, settings: IblSettings) -> None:
        self.frames, self.rows, self.view, self.settings = frames, rows, view, settings
        self.level_db = frames.level_db[:, view.forks]
        self.energy = np.exp(self.level_db * np.float32(np.log(10) / 20))
        self.volume_db = 20 * np.log10(self.energy.mean(axis=1))
        self.window = rows[:, None] + np.arange(-settings.context, settings.context + 1)
        self.trace_window = rows[:, None] + np.arange(-margin(settings), margin(settings) + 1)
        alike = np.exp(
            -np.minimum(((self.volume_db[self.window] - self.volume_db[rows, None]) / _ALIKE_DB) ** 2 / 2, 30)
        )
        self.alike = alike / alike.sum(axis=1, keepdims=True)
        self.each = np.repeat(np.arange(self.level_db.shape[1]), 2).reshape(-1, 2)
        self.every = np.array([[0, self.level_db.shape[1] - 1]])

    def spectrum(self) -> _Block:
        if not self.settings.log:
            return self._averaged(self.energy), self.each
        return self._averaged(np.maximum(self.level_db - self.volume_db[:, None], -_RANGE_DB)), self.each

    def shape(self) -> _Block:
        """A coarse picture of the window, against its loudest frame."""
        width = self.window.shape[1]
        offsets = np.arange(width) / max(width - 1, 1) * (min(width, _COLUMNS) - 1)
        columns = np.maximum(1 - np.abs(offsets - np.arange(min(width, _COLUMNS))[:, None]), 0)
        picture = (columns / columns.sum(axis=1, keepdims=True)).astype(np.float32) @ self.energy[self.window]
        if self.settings.log:
            loudest_db = self.volume_db[self.window].max(axis=1)
            picture = np.maximum(20 * np.log10(picture) - loudest_db[:, None, None], -_SHAPE_RANGE_DB)
        return picture.reshape(len(picture), -1), np.tile(self.each, (len(columns), 1))

    def flutter(self) -> _Block:
        flutter, step = self.frames.flutter[..., self.view.forks], self.view.partner
        parts = [
            _grouped(flutter[:, :-2], 0),
            *([_grouped(flutter[:, -2:, :-step], step)] if flutter.shape[2] > step else []),
        ]
        return self._averaged(np.hstack([values for values, _ in parts])), np.vstack([forks for _, forks in parts])

    def level(self) -> _Block:
        return self.volume_db[self.rows, None], self.every

    def pitch(self) -> _Block:
        """The forks are evenly spaced in log frequency."""
        return self._trace(self.level_db.argmax(axis=1).astype(np.float32))

    def volume(self) -> _Block:
        return self._trace(self.volume_db)

    def _trace(self, values: Floats) -> _Block:
        """Of mean 0 and length 1, so that the squared distance of two is 2 (1 - their correlation)."""
        traces = values[self.trace_window] - values[self.trace_window].mean(axis=1, keepdims=True)
        spreads = np.sqrt((traces**2 + _FLAT_TRACE**2).sum(axis=1, keepdims=True))
        return traces / spreads, np.repeat(self.every, traces.shape[1], axis=0)

    def _averaged(self, values: Floats) -> Floats:
        return np.asarray((self.alike[:, None] @ values[self.window])[:, 0])


def _grouped(flutter: Floats, reach: int) -> _Block:
    n_frames, n_measures, n_forks = flutter.shape
    edges = np.linspace(0, n_forks, min(_GROUPS, n_forks) + 1).round().astype(int)
    means = np.repeat(np.diag(1 / np.diff(edges)), np.diff(edges), axis=0).astype(np.float32)
    values = (flutter.reshape(-1, n_forks) @ means).reshape(n_frames, -1)
    return values, np.tile(np.column_stack([edges[:-1], edges[1:] - 1 + reach]), (n_measures, 1))


_BLOCKS: dict[str, Callable[[_Context], _Block]] = {
    name: getattr(_Context, name.removesuffix("_weight")) for name in WEIGHTS
}
