"""Printing results as Markdown."""

from collections.abc import Mapping, Sequence


def print_table(title: str, note: str, rows: Sequence[Mapping[str, object]]) -> None:
    """The first row's keys are the columns; a later row may leave some out."""
    columns = list(rows[0])
    rule = ["---", *["--:"] * (len(columns) - 1)]
    cells = [[str(row.get(column, "")) for column in columns] for row in rows]
    lines = [f"| {' | '.join(line)} |" for line in (columns, rule, *cells)]
    print(f"## {title}", "", note, "", *lines, "", sep="\n", flush=True)
