"""Fitting one ranking formula to labelled rows."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch

_STEPS, _BATCH = 4_000, 2_048


@dataclass(frozen=True)
class Rows:
    """One search's rows, thinned, with weights that undo the thinning."""

    group: str
    names: Sequence[str]
    measures: np.ndarray
    targets: np.ndarray
    weights: np.ndarray


@dataclass(frozen=True)
class Recipe:
    hinges: int
    decay: float
    within_searches: bool = False
    """Give each search an offset of its own while fitting, so that the weights are spent on ranking."""
    priors: Mapping[str, float] = field(default_factory=dict)
    """What some measures' weights decay to, instead of 0."""


def fit(searches: Sequence[Rows], group_weights: Mapping[str, float], recipe: Recipe) -> dict[str, Any]:
    """Weighted logistic loss with weight decay. The result is what `Ranker.from_json` reads."""
    generator, names = torch.Generator().manual_seed(0), searches[0].names
    measures, targets, weights = _tensors(searches, group_weights)
    owners = torch.from_numpy(np.repeat(np.arange(len(searches)), [len(rows.targets) for rows in searches]))
    mean, sd = measures.mean(dim=0), measures.std(dim=0) + 1e-3
    scaled, base = (measures - mean) / sd, sd * torch.tensor([recipe.priors.get(name, 0.0) for name in names])
    sums = 0.05 * torch.randn(len(names), recipe.hinges + 1, generator=generator)
    combine = 0.1 * torch.randn(recipe.hinges, generator=generator)
    offsets, own = torch.zeros(recipe.hinges + 1), torch.zeros(len(searches))
    offsets[0] = torch.log(len(weights) / weights.sum())
    optimiser = torch.optim.Adam([tensor.requires_grad_() for tensor in (sums, combine, offsets, own)])
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.02, total_steps=_STEPS)
    for _ in range(_STEPS):
        rows = torch.randint(len(targets), (_BATCH,), generator=generator)
        batch = scaled[rows]
        values = batch @ sums + offsets
        log_odds = (
            values[:, 0] + batch @ base + values[:, 1:].relu() @ combine + recipe.within_searches * own[owners[rows]]
        )
        loss = torch.nn.functional.binary_cross_entropy_with_logits(log_odds, targets[rows], weights[rows])
        optimiser.zero_grad()
        (loss + recipe.decay * (sums.square().sum() + combine.square().sum()) + 0.003 * own.square().mean()).backward()
        optimiser.step()
        schedule.step()
    with torch.no_grad():
        sums[:, 0] += base
        # Weight decay shrinks the hinges that add nothing to zero.
        live = torch.cat([torch.tensor([True]), combine.abs() > 0.01])
        plain = (sums / sd[:, None])[:, live]
        return {
            "offsets": _rounded(offsets[live] - mean @ plain),
            "hinges": _rounded(combine[live[1:]]),
            "weights": {name: _rounded(row) for name, row in zip(names, plain, strict=True)},
        }


def _tensors(searches: Sequence[Rows], group_weights: Mapping[str, float]) -> list[torch.Tensor]:
    counts = Counter(rows.group for rows in searches)
    measures, targets = (
        np.concatenate([rows.measures for rows in searches]),
        np.concatenate([rows.targets for rows in searches]),
    )
    weights = np.concatenate([rows.weights * group_weights[rows.group] / counts[rows.group] for rows in searches])
    return [
        torch.from_numpy(array.astype(np.float32))
        for array in (measures, targets, weights / (weights @ targets) * len(weights))
    ]


def _rounded(values: torch.Tensor) -> list[float]:
    return [round(value, 4) + 0.0 for value in values.tolist()]
