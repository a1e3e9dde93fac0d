"""How much of the collection gets a closer look, set by what the hits in the sample needed."""

from collections.abc import Sequence

import numpy as np

from harken.core.arrays import Floats
from harken.search.judge import Hits
from harken.search.results import best_of
from harken.search.scan import OPEN_BARS, Bars, Candidates

_SPOTTED_SHARE = 0.01
_DESCRIBED_PER_FRAME = 0.002
"""So much of an ordinary stretch is looked at even if the sample holds no hit."""
_HIGHEST = Bars(spot=0.75, glance=-2.0)
_SURE = 0.7
_MISSED_SHARE = 0.05
_SPOT_MARGIN, _GLANCE_MARGIN = 0.03, 0.5


def set_bars(sample: Sequence[Candidates], hits: Hits, *, n_frames: int, n_wanted: int) -> Bars:
    """`hits` are the sample's. The sure ones, or the best `n_wanted`, must nearly all clear the bars."""
    if not sample:
        return OPEN_BARS
    glances = np.sort(np.concatenate([[OPEN_BARS.glance], *(part.places["glance"] for part in sample)]))
    spot = float(np.median([np.quantile(part.spots, 1 - _SPOTTED_SHARE) for part in sample]))
    glance = float(glances[-min(int(_DESCRIBED_PER_FRAME * n_frames) + 1, len(glances))])
    wanted = best_of(hits, n_wanted)
    if len(wanted := wanted[: max(n_wanted, np.count_nonzero(wanted["score"] >= _SURE))]):
        spot = min(spot, _low_end(wanted["spot"], wanted["score"]) - _SPOT_MARGIN)
        glance = min(glance, _low_end(wanted["glance"], wanted["score"]) - _GLANCE_MARGIN)
    return Bars(*np.clip([spot, glance], OPEN_BARS, _HIGHEST).tolist())


def _low_end(values: Floats, scores: Floats) -> float:
    return float(np.quantile(values, _MISSED_SHARE, weights=scores**2 + 1e-12, method="inverted_cdf"))
