"""Plain text for a terminal. Labels and file names pass through `plain`, so they cannot act as commands."""

import re
from collections.abc import Sequence

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def plain(text: str) -> str:
    return _CONTROL.sub(lambda found: repr(found[0])[1:-1], text)


def columns(header: Sequence[str], rows: Sequence[Sequence[str]], *, text_columns: int) -> list[str]:
    """Lines of an indented table: the first `text_columns` are set left, and the numbers after them right."""
    cells = [[plain(cell) for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    specs = [f"{'<' if index < text_columns else '>'}{width}" for index, width in enumerate(widths)]
    return ["  " + "  ".join(map(format, row, specs)).rstrip() for row in cells]
