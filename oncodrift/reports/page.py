"""Pages as plain data, which static/blocks.js draws in report files and on the dashboard."""

from collections.abc import Sequence
from importlib.resources import files
from typing import Any

import jinja2
import msgspec
from msgspec import Struct

from oncodrift import __version__
from oncodrift.monitoring.verdict import Tone

STATIC = files(__package__) / "static"
PLOTLY = files("plotly") / "package_data" / "plotly.min.js"

NOTICE = "oncodrift is for research use, and is not a medical device."


class Link(Struct, tag="link"):
    """A link within the page.

    ``place`` is what follows ``#`` in the address, so a link never leaves the page.
    """

    text: str
    place: str
    tone: Tone | None = None


class Links(Struct, tag="links"):
    """Links in a row, such as the counts that cut a list."""

    links: Sequence[Link]


class Swatch(Struct, tag="swatch"):
    """A name beside its colour."""

    text: str
    colour: str


Cell = str | int | float | Link | Swatch | None


class Text(Struct, tag="text"):
    """A paragraph."""

    text: str


class Notice(Struct, tag="notice"):
    """Small print that shows only on paper, where a sheet may be parted from the page's footer."""

    text: str = NOTICE


class Table(Struct, tag="table"):
    """A table, with a note under it."""

    caption: str
    columns: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    note: str = ""


class Chart(Struct, tag="chart"):
    """Plotly traces and layout as plain data. Users' text in them goes through ``chart_text``.

    A chart scrolls sideways on a screen with fewer pixels than ``least_width``. A ``keyed`` one
    has buttons in place of Plotly's legend: they wrap on a phone and work by keyboard.
    """

    title: str
    data: list[dict[str, Any]]
    layout: dict[str, Any]
    note: str = ""
    least_width: int = 0
    keyed: bool = False


class Bar(Struct):
    """A row of ``Bars``."""

    name: str
    length: float
    value: str
    colour: str


class Bars(Struct, tag="bars"):
    """A bar chart that needs no Plotly, so thousands fit in one file. Lengths are from 0 to 1."""

    title: str
    columns: Sequence[str]
    bars: Sequence[Bar]
    note: str = ""


class StripMark(Struct, array_like=True):
    """A sign on a strip, ``at`` a share of its length."""

    sign: str
    colour: str
    at: float = 0.0


class Strip(Struct):
    """One row of `Strips`."""

    name: str
    remark: str
    marks: Sequence[StripMark]
    value: str


class Strips(Struct, tag="strips"):
    """Rows of marks on one scale. Like ``Bars``, they need no Plotly."""

    title: str
    columns: Sequence[str]
    key: Sequence[tuple[str, StripMark]]
    strips: Sequence[Strip]
    note: str = ""


class Facts(Struct, tag="facts"):
    """Small print, as pairs of a heading and its text."""

    facts: Sequence[tuple[str, str]]


class Signature(Struct, tag="signature"):
    """Lines to fill in by hand. Their section is shrunk, if need be, to print on one sheet."""

    lines: Sequence[str] = ("Name", "Signature", "Date")


class Headline(Struct, tag="headline"):
    """A verdict, in the colour of its tone."""

    tone: Tone
    title: str
    reasons: Sequence[str | Link] = ()


class Figure(Struct):
    """A number in a tile."""

    name: str
    value: str
    note: str = ""


class Figures(Struct, tag="figures"):
    """A row of tiles."""

    figures: Sequence[Figure]


class Download(Struct, tag="download"):
    """A link that saves its content as a file."""

    text: str
    file_name: str
    content: str


class Columns(Struct, tag="columns"):
    """Blocks that stand side by side where there is room."""

    blocks: Sequence["Block"]


class Fold(Struct, tag="fold"):
    """A line that opens to its blocks. ``place`` names it for links and across live updates."""

    place: str
    title: str
    text: str
    blocks: Sequence["Block"]
    tone: Tone | None = None


Block = (
    Text
    | Notice
    | Table
    | Chart
    | Bars
    | Strips
    | Facts
    | Signature
    | Headline
    | Figures
    | Download
    | Columns
    | Fold
    | Link
    | Links
)


class Section(Struct):
    """A heading and its blocks. One that is not ``printed`` serves only to work on the screen."""

    title: str
    blocks: Sequence[Block]
    place: str = ""
    printed: bool = True


def to_json(value: object) -> bytes:
    """Blocks as JSON. Arrays become lists, and NaN becomes null."""
    return msgspec.json.encode(value, enc_hook=lambda array: array.tolist())


def render_report(title: str, sections: Sequence[Section], *, paged: bool = False) -> str:
    """An HTML page that works offline. With ``paged``, each section prints on its own sheet."""
    templates = jinja2.Environment(loader=jinja2.PackageLoader(__package__), autoescape=True)
    content = to_json(sections).decode()
    return templates.get_template("report.html").render(
        title=title,
        version=__version__,
        notice=NOTICE,
        paged=paged,
        # Inside a script element only "<" can end the data, and JSON has it only in strings.
        sections=content.replace("<", "\\u003c"),
        style=(STATIC / "page.css").read_text("utf-8"),
        script="".join((STATIC / name).read_text("utf-8") for name in ("charts.js", "blocks.js")),
        plotly=PLOTLY.read_text("utf-8") if '{"type":"chart"' in content else "",
    )
