"""Ranking corpora on each of three counts, with no overall winner, and how far two rankings agree."""

import numpy as np

from harken.core.arrays import Doubles
from harken.sequences.measures import PROFILE

RANKED = ("accumulation", "dependence", "recurrence")


def ranks_of(profiles: Doubles) -> Doubles:
    """From (..., corpora, `PROFILE`) to (..., corpora, `RANKED`). 1 is the strongest, and ties share a rank."""
    beta, dependence, *sizes = (profiles[..., PROFILE.index(name)] for name in PROFILE if name != "gain_bits")
    return np.stack(
        [ranked(-beta), ranked(-dependence), ranked(np.mean([ranked(one) for one in sizes], axis=0))], axis=-1
    )


def ranked(values: Doubles) -> Doubles:
    """Along the last axis, the smallest first."""
    values = values.round(12)  # Errors of rounding must not break a tie.
    own, others = values[..., :, None], values[..., None, :]
    return np.where(np.isnan(values), np.nan, (others < own).sum(axis=-1) + ((others == own).sum(axis=-1) + 1) / 2)


def agreement(first: Doubles, second: Doubles) -> float:
    """Spearman's rho over the corpus by measure ranks, each measure centred, since some corpora have no order."""
    one, other = ((ranks - _centres(ranks))[~np.isnan(first + second)] for ranks in (first, second))
    scale = np.sqrt((one @ one) * (other @ other))
    return float(one @ other / scale) if scale else np.nan


def _centres(ranks: Doubles) -> Doubles:
    return np.asarray(((~np.isnan(ranks)).sum(axis=0) + 1) / 2)
