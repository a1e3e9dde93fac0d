"""How much of the collection gets a closer look, set by what the hits in the sample needed."""

from collections.abc import Sequence

import numpy as np

from harken.core.arrays import Doubles, Floats
from harken.search.judge import Hits
from harken.search.results import best_of
from harken.search.scan import OPEN_BARS, Bars, Candidates

_SPOTTED_SHARE, _DESCRIBED_PER_FRAME = 0.004, 0.002
"""So much of an ordinary stretch is looked at even if the sample holds no hit."""
_SPOTTED_PER_HIT, _DESCRIBED_PER_HIT = 150, 100
"""At most so much more for each hit, so that one odd hit cannot open the whole collection."""
_HIGHEST = Bars(spot=0.75, glance=-2.0)
_MISSED_SHARE = 0.05
_SPOT_MARGIN, _GLANCE_MARGIN = 0.03, 0.5


def set_bars(sample: Sequence[Candidates], hits: Hits, *, n_frames: int, n_wanted: int) -> Bars:
    """`hits` are the sample's. Those over the cut, or the best `n_wanted`, should nearly all clear the bars."""
    if not sample:
        return OPEN_BARS
    wanted = best_of(hits, n_wanted)
    bars = _affordable(sample, n_frames, 0)
    if len(wanted):
        needed = [
            _low_end(wanted["spot"], wanted["score"]) - _SPOT_MARGIN,
            _low_end(wanted["glance"], wanted["score"]) - _GLANCE_MARGIN,
        ]
        bars = np.clip(needed, _affordable(sample, n_frames, len(wanted)), bars)
    return Bars(*np.clip(bars, OPEN_BARS, _HIGHEST).tolist())


def _affordable(sample: Sequence[Candidates], n_frames: int, n_hits: int) -> Doubles:
    share = min(_SPOTTED_SHARE + _SPOTTED_PER_HIT * n_hits / n_frames, 1)
    glances = np.sort(np.concatenate([[OPEN_BARS.glance], *(part.places["glance"] for part in sample)]))
    count = int(_DESCRIBED_PER_FRAME * n_frames) + _DESCRIBED_PER_HIT * n_hits + 1
    spot = np.median([np.quantile(part.spots, 1 - share) for part in sample])
    return np.array([spot, glances[-min(count, len(glances))]])


def _low_end(values: Floats, scores: Floats) -> float:
    return float(np.quantile(values, _MISSED_SHARE, weights=scores**2 + 1e-12, method="inverted_cdf"))
