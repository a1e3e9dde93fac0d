"""The blocks of one corpus that are analysed, with their types."""

import math
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.random import Generator

from harken.core.arrays import Floats, Ints
from harken.core.errors import InputError
from harken.core.words import counted
from harken.features.components import N_AXES
from harken.sequences.blocks import Blocks, Layout
from harken.sequences.clusters import points_of
from harken.sequences.resampling import FEWEST_SOURCES, Estimate
from harken.workflows.corpora import AS_IS, Corpus, View
from harken.workflows.findings import Finding

FEWEST_PAIRS = 20
_LARGEST_SHARE = 2 / 3
MOST_SAMPLED = 30_000


@dataclass(frozen=True)
class Sample:
    """All arrays are of the whole corpus."""

    name: str
    layout: Layout
    blocks: Blocks
    types: Ints
    is_ordered: bool
    views: Sequence[View]
    """What the types were clustered from, if they were."""
    k: int
    features: Floats | None
    """Measurements of the events."""
    clusterings: int

    @cached_property
    def sources(self) -> Ints:
        """Of the blocks' events, numbered anew."""
        return np.unique(self.layout.sources[self.blocks.rows], return_inverse=True)[1]

    def effort(self, most: int, least: int) -> int:
        """Repeats, which are fewer where the events are over 10,000."""
        return int(np.clip(most * 10_000 // self.blocks.lengths.sum(), least, most))

    @property
    def n_clusterings(self) -> int:
        """For longer context, which is measured on the thinned blocks."""
        return self.thinned(np.random.default_rng(0)).effort(self.clusterings, 1)

    def thinned(self, rng: Generator) -> "Sample":
        order = rng.permutation(len(self.blocks))
        return replace(
            self, blocks=self.blocks.take(np.sort(order[np.cumsum(self.blocks.lengths[order]) <= MOST_SAMPLED]))
        )

    def lacking(self, analysis: str, measures: Sequence[str], reason: str) -> list[Finding]:
        return [Finding(self.name, analysis, one, Estimate(math.nan), f"Not estimated: {reason}.") for one in measures]

    @property
    def why_no_order(self) -> str | None:
        if not self.is_ordered:
            return "the order of the events is not known"
        if (n_pairs := self.blocks.count_runs(2)) < FEWEST_PAIRS:
            return f"the sequences hold {counted(n_pairs, 'pair')} of events, and it takes {FEWEST_PAIRS}"
        return None if np.ptp(self.types[self.blocks.rows]) else "all events are of one type"

    @property
    def why_no_prediction(self) -> str | None:
        return self.why_no_order or (None if self.sources.any() else "a source must be held out, and there is only one")


def keyed(seed: int, *names: object) -> Generator:
    """Seeded by what it is for, so that neither the workers nor the other corpora change it."""
    return np.random.default_rng([seed, *(zlib.crc32(str(name).encode()) for name in names)])


def sample_of(corpus: Corpus, blocks: Blocks, types: Ints, *, k: int, clusterings: int) -> Sample:
    """With no audio, the user's own vectors serve as the measurements."""
    views, features = [corpus.views[name, AS_IS] for name in corpus.encoders], None
    if corpus.physical is not None:
        features = corpus.physical.values
    elif views:
        features = views[0].values
        if features.shape[1] > N_AXES:
            features = points_of(features, has_mixed_units=views[0].facts.has_mixed_units)
    return Sample(corpus.name, corpus.layout, blocks, types, corpus.plan.ordered, views, k, features, clusterings)


def check_k(corpus: Corpus, k: int, n_events: int) -> None:
    n_distinct = min(
        (len(np.unique(corpus.views[name, AS_IS].values[:20_000, :32], axis=0)) for name in corpus.encoders), default=k
    )
    if corpus.encoders and k > (most := min(n_events, n_distinct)):
        raise InputError(
            f"{k} types cannot be made of {counted(most, 'distinct event')}. Give a k of at most {most}, and better "
            f"about {max(most // 20, 2)}, so that each type has some events."
        )


def source_notes(corpus: Corpus, blocks: Blocks) -> list[str]:
    sizes = np.unique(corpus.layout.sources[blocks.rows], return_counts=True)[1]
    if (count := len(sizes)) >= FEWEST_SOURCES:
        note = (
            f"One of the {count:,} sources ({corpus.source_name}) has {sizes.max() / sizes.sum():.0%} of the events, "
            "so the results are mostly its own, and intervals are wide or missing."
        )
        return [note] * bool(sizes.max() > _LARGEST_SHARE * sizes.sum())
    return [
        f"There {'is one source' if count == 1 else 'are two sources'} ({corpus.source_name}), so no intervals "
        "can be given. The "
        f"tests against shuffles hold, but speak only of {'it' if count == 1 else 'these'}. For intervals, name "
        f"{FEWEST_SOURCES} or more sources, such as days or recordings."
    ]
