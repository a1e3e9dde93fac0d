"""Which groups of recordings have more of a sound than which."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from harken.catalogue.counts import Survey
from harken.catalogue.units import units_of
from harken.core.words import counted, some
from harken.report.words import TESTED, number, p_value
from harken.stats.rank_tests import ALPHA, can_be_significant, pairwise_tests

FAMILY = (
    "One-sided Mann-Whitney tests, with the recording as the unit. "
    "Holm's correction is over all ordered pairs of groups, for each measure on its own."
)
_WIDEST_MATRIX = 8
_FINDINGS_SHOWN = 10


@dataclass(frozen=True, slots=True)
class Tests:
    pairs: pd.DataFrame
    """A row for each measure and ordered pair, on whether `group` tends to have more than `other`."""
    groups: pd.DataFrame
    """For each measure and group: `recordings`, `zeros`, `mean` and `median`."""
    recordings: pd.DataFrame
    """What was tested: the group and both measures of each."""
    notes: list[str]

    def matrix(self, measure: str = "duration_s", value: str = "p_holm") -> pd.DataFrame:
        """A column of `pairs`, with a row for each group and a column for each group that it may exceed."""
        names = self.groups["group"][self.groups["measure"] == measure]
        cells = self.pairs[self.pairs["measure"] == measure].pivot(index="group", columns="other", values=value)
        return cells.reindex(index=names, columns=list(names))

    @property
    def matrices(self) -> pd.DataFrame:
        """Corrected and plain p-values for each measure, in one table, with each group's count and mean at the end."""
        blocks = [
            self.matrix(measure, value).add_prefix("more than ").reset_index().assign(measure=measure, value=value)
            for measure in self.groups["measure"].unique()
            for value in ("p_holm", "p")
        ]
        return pd.concat(blocks).set_index(["measure", "value", "group"]).reset_index().merge(self.groups, how="left")

    def as_json(self) -> dict[str, Any]:
        tables = {"groups": self.groups, "pairs": self.pairs}
        records = {name: table.to_dict("records") for name, table in tables.items()}
        return {"method": FAMILY, "alpha": ALPHA, **records, "notes": self.notes}

    def lines(self) -> list[str]:
        lines = [FAMILY]
        for measure in self.groups["measure"].unique():
            lines += ["", *self._table_lines(measure), *self._finding_lines(measure)]
        return [*lines, *[""] * bool(self.notes), *self.notes]

    def _table_lines(self, measure: str) -> Iterator[str]:
        groups = self.groups[self.groups["measure"] == measure].set_index("group")
        table = groups[["recordings", "zeros", "mean", "median"]].map(number)
        names = [f"{at:>2} {_shown(name)}" for at, name in enumerate(groups.index, start=1)]
        if len(groups) <= _WIDEST_MATRIX:
            marks = self.matrix(measure, "significant").map(lambda flag: "*" if flag is True else " ")
            cells = (self.matrix(measure).map(p_value) + marks).set_axis(range(1, len(groups) + 1), axis="columns")
            table = cells.add_prefix("> ").add_suffix(" ").join(table)
            yield f"{TESTED[measure]}: has the row more than the column? Corrected p-values, * at most {ALPHA}"
        else:
            yield f"{TESTED[measure]}. --report and --out have the matrix."
        yield from (f" {line}" for line in table.set_axis(names).to_string().split("\n"))

    def _finding_lines(self, measure: str) -> Iterator[str]:
        found = self.pairs[(self.pairs["measure"] == measure) & self.pairs["significant"]].sort_values("p")
        for row in found.head(_FINDINGS_SHOWN).to_dict("records"):
            yield (
                f"  {_shown(row['group'])} tends to have more than {_shown(row['other'])}: "
                f"in {row['superiority']:.0%} of pairs of recordings, corrected p {p_value(row['p_holm'])}."
            )
        if len(found) > _FINDINGS_SHOWN:
            yield f"  And {len(found) - _FINDINGS_SHOWN:,} more."
        elif found.empty:
            yield "  No difference is significant, which does not show that there is none."


def differences_by(survey: Survey, by: Sequence[str]) -> Tests:
    recordings, notes = units_of(survey, by)
    values = recordings.melt("group", list(TESTED), var_name="measure").dropna()
    values = values[values.groupby("measure")["group"].transform("nunique") > 1]
    grouped = values.assign(is_zero=values["value"] == 0).groupby(["measure", "group"], sort=False)
    groups = grouped.agg(
        recordings=("value", "size"), zeros=("is_zero", "sum"), mean=("value", "mean"), median=("value", "median")
    ).reset_index()
    pairs = pd.concat(_pairs(str(measure), own) for measure, own in values.groupby("measure", sort=False))
    sizes = groups[["measure", "group", "recordings", "mean"]]
    others = sizes.set_axis(["measure", "other", "other_recordings", "other_mean"], axis="columns")
    pairs = pairs[["measure", "group", "other"]].merge(sizes).merge(others).merge(pairs)
    return Tests(pairs, groups, recordings, notes + _size_notes(pairs[pairs["measure"] == "duration_s"]))


def _pairs(measure: str, values: pd.DataFrame) -> pd.DataFrame:
    samples = {str(name): own.to_numpy(float) for name, own in values.groupby("group", sort=False)["value"]}
    return pairwise_tests(samples).assign(measure=measure)


def _size_notes(pairs: pd.DataFrame) -> list[str]:
    sizes = pairs[["recordings", "other_recordings"]].to_numpy().tolist()
    hopeless = pairs[[not can_be_significant(size, other, n_tests=len(pairs)) for size, other in sizes]]
    if hopeless.empty:
        return []
    smaller = hopeless["group"][hopeless["recordings"] <= hopeless["other_recordings"]].unique()
    return [
        f"Too few recordings: {len(hopeless) // 2:,} of {counted(len(pairs) // 2, 'pair')} of groups could not be "
        f"significant, whatever the recordings held. Add recordings of {some(smaller)}, or compare fewer groups."
    ]


def _shown(name: str) -> str:
    return name if name.isprintable() else repr(name)
