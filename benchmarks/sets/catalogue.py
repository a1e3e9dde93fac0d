"""Every set by name. The name is the seed, so a set is the same whichever others are made."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from numpy.random import Generator

from benchmarks.sets import real
from benchmarks.sets.scene import Recording, write_set
from benchmarks.sets.textures import texture_world
from benchmarks.sets.worlds import SCALES, call_world

Maker = Callable[[Generator], list[Recording]]

_GENERATED = (
    *("birds", "moans", "bats", "textures", "mammals", "frogs", "birds", "textures"),
    *("rodents", "mammals", "birds", "textures", "moans", "frogs", "bats", "textures"),
    *("mammals", "birds", "rodents", "textures", "frogs", "moans", "birds", "textures"),
)
_HELD_OUT = ("birds", "mammals", "textures")


def catalogue(data: Path | None) -> dict[str, Maker]:
    makers = {f"generated-{index:02}": _world(kind, index) for index, kind in enumerate(_GENERATED)}
    makers |= {f"heldout-generated-{index}": _world(kind, index) for index, kind in enumerate(_HELD_OUT)}
    if data:
        makers |= {"heldout-meows": partial(real.meows, data=data), "heldout-clicks": partial(real.clicks, data=data)}
    return makers


def _world(kind: str, index: int) -> Maker:
    return texture_world if kind == "textures" else partial(call_world, scale=SCALES[kind], bounds=index % 3 == 1)


def make_set(maker: Maker, folder: Path) -> None:
    write_set(maker(np.random.default_rng(list(folder.name.encode()))), folder)
