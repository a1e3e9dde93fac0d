"""RePair: the commonest pair becomes a new symbol, until none occurs twice. No pair spans two blocks.

Of equally common pairs the one that occurs first goes first, so the names of the types change nothing. A pair never
becomes commoner once its symbols exist, so it is queued once with its places, which are checked when its turn comes.
"""

from typing import NamedTuple

import numpy as np

from harken.bands.lanes import inner, kernel
from harken.core.arrays import Ints

_NONE = -1
_SIZE, _FREE = 0, 1
"""In `_Work.counters`: the pairs in the heap, and the first free cell of `places`."""


class Grammar(NamedTuple):
    symbols: Ints
    """Rule r is the symbol `first_rule + r`."""
    rules: Ints
    first_rule: int


class _Work(NamedTuple):
    symbols: Ints
    before: Ints
    after: Ints
    places: Ints
    """For each queued pair in turn: how many places, its two symbols, and the places, in order."""
    keys: Ints
    records: Ints
    """The heap. A key is a pair's count and then its first place, reversed; a record is its start in `places`."""
    tallies: Ints
    slots: Ints
    counters: Ints
    rules: Ints


def grammar(types: Ints, steps: Ints) -> Grammar:
    work = _work(types)
    n_rules, _ = _replace_pairs(types[None], steps, work)[0]
    return Grammar(work.symbols[work.symbols != _NONE], work.rules[:n_rules], int(types.max()) + 1)


def repair_sizes(orderings: Ints, steps: Ints) -> Ints:
    """For each row of types: the symbols that are left, and two for each rule."""
    n_rules, n_left = _replace_pairs(orderings, steps, _work(orderings[0])).T
    return np.asarray(n_left + 2 * n_rules)


def _work(types: Ints) -> _Work:
    count, n_symbols = len(types), len(types) // 2 + int(types.max()) + 2
    # There are at most 3 places an event, and a pair that is queued has 2 or more.
    sizes = count, count, count, 8 * count + 8, 2 * count, 2 * count, n_symbols, n_symbols, 2, (count // 2 + 1, 2)
    return _Work(*(np.zeros(size, np.int64) for size in sizes))


@kernel
def _replace_pairs(orderings: Ints, steps: Ints, work: _Work) -> Ints:
    """The number of rules, and of symbols left, for each row."""
    out, count, n_types = np.zeros((len(orderings), 2), np.int64), len(steps), orderings[0].max() + 1
    by_type, ends = np.empty(count, np.int64), np.empty(n_types + 1, np.int64)
    for row, types in enumerate(orderings):
        _begin(types, steps, work, by_type, ends)
        n_rules, n_left = 0, count
        while work.counters[_SIZE]:
            key, record = work.keys[0], work.records[0]
            _pop(work)
            fresh = _checked_key(work, record)
            if fresh == key:
                work.rules[n_rules, 0], work.rules[n_rules, 1] = work.places[record + 1], work.places[record + 2]
                n_left -= _apply(work, record, n_types + n_rules)
                n_rules += 1
            elif fresh >> 32 > 1:
                _push(work, fresh, record)
        out[row, 0], out[row, 1] = n_rules, n_left
    return out


@inner
def _begin(types: Ints, steps: Ints, work: _Work, by_type: Ints, ends: Ints) -> None:
    work.counters[_SIZE] = work.counters[_FREE] = 0
    for symbol in range(len(ends)):
        ends[symbol] = 0
    for at in range(len(types)):
        work.symbols[at], work.before[at] = types[at], at - 1 if steps[at] else _NONE
        work.after[at] = at + 1 if at + 1 < len(types) and steps[at + 1] else _NONE
        ends[types[at] + 1] += 1
    for symbol in range(1, len(ends)):
        ends[symbol] += ends[symbol - 1]
    for at in range(len(types)):
        by_type[ends[types[at]]] = at
        ends[types[at]] += 1
    for symbol in range(len(ends) - 1):
        _queue(work, by_type, ends[symbol - 1] if symbol else 0, ends[symbol], symbol, True)


@inner
def _checked_key(work: _Work, record: int) -> int:
    """Drop the places at which the pair no longer stands. In a run of one symbol, every other place counts."""
    places, first, kept, count, reach = work.places, record + 3, record + 3, 0, _NONE
    for cell in range(first, first + places[record]):
        at = places[cell]
        following = work.after[at]
        if (
            work.symbols[at] == places[record + 1]
            and following != _NONE
            and work.symbols[following] == places[record + 2]
        ):
            places[kept], kept = at, kept + 1
            if at != reach:
                count, reach = count + 1, following
    places[record] = kept - first
    return int(count << 32 | len(work.symbols) - places[first])


@inner
def _apply(work: _Work, record: int, symbol: int) -> int:
    first, kept = record + 3, record + 3
    for cell in range(first, first + work.places[record]):
        at = work.places[cell]
        if work.symbols[at] != _NONE:
            gone = work.after[at]
            work.symbols[at], work.symbols[gone], work.after[at] = symbol, _NONE, work.after[gone]
            if work.after[at] != _NONE:
                work.before[work.after[at]] = at
            work.places[kept], kept = at, kept + 1
    _queue(work, work.places, first, kept, symbol, True)
    _queue(work, work.places, first, kept, symbol, False)
    return kept - first


@inner
def _queue(work: _Work, cells: Ints, first: int, stop: int, symbol: int, leads: bool) -> None:
    """The pairs that `symbol`, at those places, leads or else ends. A key may be too high until it is checked."""
    for cell in range(first, stop):
        partner = _partner(work, cells[cell], symbol, leads)
        if partner != _NONE:
            work.tallies[partner] += 1
    for cell in range(first, stop):
        partner = _partner(work, cells[cell], symbol, leads)
        if partner == _NONE:
            continue
        count, at = work.tallies[partner], cells[cell] if leads else work.before[cells[cell]]
        if count:
            record, work.tallies[partner], work.slots[partner] = work.counters[_FREE], 0, _NONE
            if count > 1:
                work.places[record], work.slots[partner] = count, record + 3
                work.places[record + 2 - leads], work.places[record + 1 + leads] = symbol, partner
                work.counters[_FREE] += count + 3
                _push(work, count << 32 | len(work.symbols) - at, record)
        if work.slots[partner] != _NONE:
            work.places[work.slots[partner]] = at
            work.slots[partner] += 1


@inner
def _partner(work: _Work, at: int, symbol: int, leads: bool) -> int:
    """A symbol's pair with itself is one that it leads."""
    other = work.after[at] if leads else work.before[at]
    return _NONE if other == _NONE or (not leads and work.symbols[other] == symbol) else int(work.symbols[other])


@inner
def _push(work: _Work, key: int, record: int) -> None:
    at = work.counters[_SIZE]
    work.counters[_SIZE] += 1
    while at and work.keys[(at - 1) >> 1] < key:
        work.keys[at], work.records[at] = work.keys[(at - 1) >> 1], work.records[(at - 1) >> 1]
        at = (at - 1) >> 1
    work.keys[at], work.records[at] = key, record


@inner
def _pop(work: _Work) -> None:
    work.counters[_SIZE] -= 1
    size, at = work.counters[_SIZE], 0
    while 2 * at + 1 < size:
        child = 2 * at + 1 + (work.keys[2 * at + 2] > work.keys[2 * at + 1])
        if work.keys[child] <= work.keys[size]:
            break
        work.keys[at], work.records[at], at = work.keys[child], work.records[child], child
    work.keys[at], work.records[at] = work.keys[size], work.records[size]
