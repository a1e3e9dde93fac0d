"""The sequence measures in plain Python, straight from their definitions. A corpus is a list of blocks of types."""

import math
from collections import Counter
from itertools import pairwise


def gain_bits(blocks: list[list[int]]) -> float:
    pairs = [pair for block in blocks for pair in pairwise(block)]

    def entropy_bits(values: list) -> float:
        counts = Counter(values).values()
        plain = -sum(count / len(values) * math.log2(count / len(values)) for count in counts)
        return plain + (len(counts) - 1) / (2 * len(values) * math.log(2))

    return entropy_bits([b for _, b in pairs]) - (entropy_bits(pairs) - entropy_bits([a for a, _ in pairs]))


def repair(blocks: list[list[int]]) -> tuple[list[int], list[tuple[int, int]]]:
    """The symbols that are left, and the rules."""
    first_rule, rules = max(map(max, blocks)) + 1, []
    while True:
        counts = Counter()
        for block in blocks:
            last = {}
            for at, pair in enumerate(pairwise(block)):
                if last.get(pair) != at - 1:
                    counts[pair], last[pair] = counts[pair] + 1, at
        if max(counts.values(), default=0) < 2:
            return [symbol for block in blocks for symbol in block], rules
        rules.append(max(counts, key=counts.get))
        blocks = [_replaced(block, rules[-1], first_rule + len(rules) - 1) for block in blocks]


def _replaced(block: list[int], pair: tuple[int, int], symbol: int) -> list[int]:
    out = []
    for one in block:
        if out and (out[-1], one) == pair:
            out[-1] = symbol
        else:
            out.append(one)
    return out


def lz77(blocks: list[list[int]]) -> list[int]:
    """The length of each phrase."""
    seen, lengths = set(), []
    for block in blocks:
        next_phrase = 0
        for at in range(len(block)):
            runs = [tuple(block[at:stop]) for stop in range(at + 1, len(block) + 1)]
            if at == next_phrase:
                lengths.append(max((len(run) for run in runs if run in seen), default=1))
                next_phrase += lengths[-1]
            seen.update(runs)
    return lengths
