"""Events that have no times, only fields."""

from dataclasses import dataclass
from typing import Any

import pandas as pd
from numpy.typing import NDArray

from harken.core.arrays import Bools


@dataclass(frozen=True)
class Plain:
    """A table with no times, which answers as `Events` do."""

    fields: pd.DataFrame

    def __len__(self) -> int:
        return len(self.fields)

    @property
    def names(self) -> list[str]:
        return list(self.fields.columns)

    def values(self, name: str) -> NDArray[Any]:
        return self.fields[name].to_numpy(object)

    def take(self, which: Bools) -> "Plain":
        return Plain(self.fields[which])
