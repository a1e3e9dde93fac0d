"""Choosing the windows that a model must hear. Of those that hold only background, a few answer for the rest."""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from harken.core.arrays import Bools, Floats, Ints
from harken.features.stirring import BLOCK_CELLS, FRAME_S, Stirring, stirring

HOP_CELLS, WINDOW_CELLS = 6, 13
"""A window starts every 0.48 s, and these cells cover it."""
HOP_FRAMES = 24
BLOCK_WINDOWS = BLOCK_CELLS // HOP_CELLS
UNHEARD = -1

_MOST_HELD_BLOCKS = 6
_SAME_BACKGROUND = 10 ** (3 / 30)
_OWN_SOUND = 10 ** (6 / 30)
"""3 and 6 dB, as ratios of cube roots."""


class Choice(NamedTuple):
    proxies: Ints
    """Channels x windows: the window of that channel whose scores stand for it, or UNHEARD if another channel's do."""
    levels_db: Floats
    """Channels x frames."""


def choose_windows(samples: Floats, *, rate_hz: int, n_windows: int) -> Choice:
    """`samples` has the shape (samples, channels). Channels are never mixed, since they may cancel."""
    n_cells = (n_windows - 1) * HOP_CELLS + WINDOW_CELLS
    channels = [stirring(np.ascontiguousarray(one), rate_hz=rate_hz, n_cells=n_cells) for one in samples.T]
    is_stirred = np.array([_by_window(one.is_stirred).any(axis=-1) for one in channels])
    proxies = np.array([_proxies(one, own) for one, own in zip(channels, is_stirred, strict=True)])
    if len(channels) > 1:
        proxies[_are_echoes(channels, is_stirred)] = UNHEARD
    n_frames = int(np.ceil(len(samples) / rate_hz / FRAME_S))
    return Choice(proxies, np.array([one.levels_db[:n_frames] for one in channels]))


def _by_window(cells: Bools | Floats) -> Floats:
    return sliding_window_view(cells, WINDOW_CELLS, axis=0)[::HOP_CELLS]  # type: ignore[return-value]


def _proxies(channel: Stirring, is_stirred: Bools) -> Ints:
    """A steady sound, however long, is heard anew every 35 s, and whenever its spectrum has moved."""
    proxies, held, held_block = np.arange(len(is_stirred)), 0, -_MOST_HELD_BLOCKS
    for block, first in enumerate(range(0, len(is_stirred), BLOCK_WINDOWS)):
        if not len(steady := first + np.flatnonzero(~is_stirred[first : first + BLOCK_WINDOWS])):
            continue
        change = channel.backgrounds[block] / channel.backgrounds[max(held_block, 0)]
        if block - held_block >= _MOST_HELD_BLOCKS or max(change.max(), 1 / change.min()) > _SAME_BACKGROUND:
            held, held_block = steady[len(steady) // 2], block
        proxies[steady] = held
    return proxies


def _are_echoes(channels: list[Stirring], is_stirred: Bools) -> Bools:
    """Stirred windows with nothing in them that stands out much more than it does in the clearest channel."""
    ratios = np.array([_by_window(one.ratios) for one in channels]).clip(1)
    clearest = np.where(is_stirred, ratios.sum(axis=(2, 3)), 0).argmax(axis=0)
    has_own = (ratios > _OWN_SOUND * ratios[clearest, np.arange(len(clearest))]).any(axis=(2, 3))
    return np.asarray(is_stirred & ~has_own & (np.arange(len(channels))[:, None] != clearest))
