"""The layout that all reports share: one HTML file that needs nothing else."""

from importlib.metadata import version
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from harken.core.output import whole_file
from harken.report import words

N_COLOURS = 7


def label_style(rank: int) -> str:
    """The CSS class of the label at that rank. All labels past the palette share one."""
    return f"c{min(rank, N_COLOURS)}"


def write_page(path: Path, template: str, **values: object) -> None:
    pages = Environment(
        loader=PackageLoader("harken.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters.update(counted=words.counted, duration=words.duration, clock=words.clock, grouped="{:,}".format)
    pages.filters.update(number=words.number)
    pages.globals.update(band=words.band, score=words.score, version=version("harken"))
    html = pages.get_template(template).render(values)
    with whole_file(path) as partial:
        partial.write_text(html, encoding="utf-8", errors="replace")
