"""LZ77: each phrase is the longest run that has begun earlier, or one new type. Neither copy spans two blocks."""

import numpy as np

from harken.bands.lanes import inner, kernel
from harken.core.arrays import Ints

_SPREAD = -0x61C8864680B583EB


def phrases(types: Ints, steps: Ints) -> Ints:
    """A row for each: where its copy starts and its length; or, for a new type, that type and 0."""
    _, lengths, copies = _parse(types[None], steps)
    found, at = [], 0
    while at < len(types):
        found.append((copies[at], lengths[at]) if lengths[at] else (types[at], 0))
        at += max(lengths[at], 1)
    return np.array(found)


def lz_sizes(orderings: Ints, steps: Ints) -> Ints:
    """The number of phrases in each row of types."""
    return _parse(orderings, steps)[0]


@kernel
def _parse(orderings: Ints, steps: Ints) -> tuple[Ints, Ints, Ints]:
    """With the longest match at each place of the last row, and where its copy starts.

    Places are sorted into groups that agree in one more event each round. A place alone in its group drops out.
    """
    count, sizes = len(steps), np.zeros(len(orderings), np.int64)
    lengths, groups, active = np.empty(count, np.int64), np.empty(count, np.int64), np.empty(count, np.int64)
    copies, is_shared, bits = np.empty(count, np.int64), np.empty(count, np.bool_), int(np.log2(count)) + 3
    keys, firsts, stamp = np.zeros(1 << bits, np.int64), np.empty(1 << bits, np.int64), 0
    for row, types in enumerate(orderings):
        for at in range(count):
            lengths[at], groups[at], active[at] = 0, 0, at
        n_active, depth = count, 0
        while n_active:
            stamp += 1
            for at in active[:n_active]:
                first = _first_with(keys, firsts, bits, stamp << 40 | groups[at] << 12 | types[at + depth], at)
                groups[at], is_shared[at], is_shared[first] = first, False, first != at
                if first != at:
                    lengths[at], copies[at] = depth + 1, first
            depth, kept = depth + 1, 0
            for at in active[:n_active]:
                active[kept] = at
                kept += is_shared[groups[at]] and at + depth < count and steps[at + depth] > 0
            n_active = kept
        at = 0
        while at < count:
            sizes[row], at = sizes[row] + 1, at + max(lengths[at], 1)
    return sizes, lengths, copies


@inner
def _first_with(keys: Ints, firsts: Ints, bits: int, key: int, at: int) -> int:
    """A hash table that needs no clearing: a key of an earlier round marks a free slot."""
    slot = key * _SPREAD >> 64 - bits & len(keys) - 1
    while keys[slot] != key:
        if keys[slot] >> 40 != key >> 40:
            keys[slot], firsts[slot] = key, at
        else:
            slot = slot + 1 & len(keys) - 1
    return int(firsts[slot])
