"""The report of `structure` and `compare`, drawn from their tidy tables."""

from collections.abc import Mapping, Sequence
from itertools import takewhile
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from harken.core.errors import Problem
from harken.report.diagrams import LEAST_SHARE, Forest, curves, diagram, forest
from harken.report.page import label_style, write_page
from harken.report.problems import by_reason

_SECTIONS = {
    "shuffled blocks": (
        "profile",
        "Accumulation and order",
        (
            "Order is measured against the same blocks with their events shuffled. "
            "The dashed line is what no order would give."
        ),
    ),
    "source and position, 8 bins": (
        "strict",
        "Beyond source and position",
        (
            "Here the null also keeps who called and in which part of the sequence, so a fixed template or a "
            "source's own inventory counts for nothing."
        ),
    ),
    "longer context": (
        "context",
        "Longer context",
        "What each further event back adds to the prediction of the next, in sources that the model has not met.",
    ),
    "continuous": (
        "continuous",
        "Prediction without clusters",
        "Ridge regression from one event's measurements to the next one's.",
    ),
    "coverage": (
        "coverage",
        "Coverage without clusters",
        "How far a new event lies from those already heard. The further, the more varied the sounds.",
    ),
    "sources": (
        "sources",
        "How much is the source",
        "Animals, days and recorders differ. This is how much of the variety they account for.",
    ),
    "clusters": ("clusters", "What the clusters are", "Their agreement with the events' own fields."),
}
_CHECKS = ("source and position, 4 bins", "source and position, 16 bins")


class Section(NamedTuple):
    id: str
    title: str
    aside: str
    forests: list[Forest]
    sentences: dict[str, list[str]]
    """By corpus."""
    contrasts: list[dict[Any, Any]]


def write_structure_report(
    path: Path,
    tables: Mapping[str, pd.DataFrame],
    *,
    measures: Mapping[str, tuple[str, float | None]],
    methods: str,
    notes: Sequence[str],
    problems: Sequence[Problem],
) -> None:
    """`measures` has each one's title, and its value where there is no effect."""
    styles = {name: label_style(rank) for rank, name in enumerate(tables["corpora"]["corpus"])}
    findings, by_size = (
        tables["findings"],
        {"x_title": "Events in the reference set", "y_title": "Distance to the nearest"},
    )
    write_page(
        path,
        "structure.html",
        styles=styles,
        rows={
            name: _records(tables[name]) if name in tables else []
            for name in ("corpora", "ranks", "stability", "agreement")
        },
        sections=[
            _section(name, tables, measures, styles) for name in _SECTIONS if (findings["analysis"] == name).any()
        ],
        checks=_records(
            findings[findings["analysis"].isin(_CHECKS) & findings["measure"].isin(["dependence_bits", "repair"])]
        ),
        titles={name: title for name, (title, _) in measures.items()},
        accumulation=curves(
            tables["accumulation"], "events", "types", styles, x_title="Events seen", y_title="Types seen"
        ),
        coverage={
            measures[str(name)][0]: curves(own, "reference_events", "distance", styles, **by_size)
            for name, own in tables["coverage"].groupby("measure")
        },
        diagrams={name: _shortened(own) for name, own in tables["transitions"].groupby("corpus", sort=False)},
        least_share=LEAST_SHARE,
        methods=methods,
        notes=notes,
        problems=by_reason(problems),
    )


def _section(
    name: str,
    tables: Mapping[str, pd.DataFrame],
    measures: Mapping[str, tuple[str, float | None]],
    styles: Mapping[str, str],
) -> Section:
    own, contrasts = tables["findings"][tables["findings"]["analysis"] == name], tables.get("contrasts")
    forests = [
        forest(measures[str(measure)][0], rows, measures[str(measure)][1], styles)
        for measure, rows in own.groupby("measure", sort=False)
        if measure in measures and rows["value"].notna().any()
    ]
    sentences = {str(corpus): rows["sentence"].unique().tolist() for corpus, rows in own.groupby("corpus", sort=False)}
    return Section(
        *_SECTIONS[name],
        forests,
        sentences,
        [] if contrasts is None else _records(contrasts[contrasts["analysis"] == name]),
    )


def _shortened(transitions: pd.DataFrame) -> tuple[Any, int]:
    """With the length of a prefix, such as a bird's name, that all types share and that a node has no room for."""
    drawn = diagram(transitions)
    columns = zip(*(node.name for node in drawn.nodes), strict=False)
    prefix = "".join(letters[0] for letters in takewhile(lambda letters: len(set(letters)) == 1, columns))
    return drawn, max(prefix.rfind(mark) for mark in "_-: ") + 1


def _records(table: pd.DataFrame) -> list[dict[Any, Any]]:
    return table.astype(object).where(table.notna(), None).to_dict("records")
