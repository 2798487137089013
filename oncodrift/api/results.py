"""What the results of all jobs share: DataFrames, a report with its charts, and files."""

import html
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import msgspec

from oncodrift.api import arguments
from oncodrift.api.arguments import PathLike, public

if TYPE_CHECKING:
    import pandas as pd
    from plotly.graph_objects import Figure

    from oncodrift.reports.page import Block, Chart, Section

FRAME_HEIGHT = 840


def frame_of(
    columns: Sequence[str], rows: Iterable[Sequence[object]], numbers: Iterable[str] = ()
) -> "pd.DataFrame":
    """A table as a DataFrame. The columns in ``numbers`` are floats even if they are empty."""
    import pandas as pd

    return pd.DataFrame(list(rows), columns=list(columns)).astype(dict.fromkeys(numbers, float))


def write_json(file: Path, value: object) -> None:
    file.write_bytes(msgspec.json.format(msgspec.json.encode(value)))


class SummaryDict(dict[str, Any]):
    """The content of a ``summary.json``: a dict whose keys are also attributes, shown in brief.

    Examples
    --------
    >>> summary = SummaryDict.of({"samples": 3, "metrics": {"accuracy": 0.5}, "curve": [1, 2]})
    >>> summary
    {'samples': 3, 'metrics': {...}, 'curve': [...]}
    >>> summary.metrics.accuracy == summary["metrics"]["accuracy"]
    True
    """

    @classmethod
    def of(cls, value: object) -> Self:
        import json

        summary: Self = json.loads(msgspec.json.encode(value), object_hook=cls)
        return summary

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(f"there is no {name!r} among: {', '.join(self)}")
        return self[name]

    def __dir__(self) -> list[str]:
        return [*self, *super().__dir__()]

    def __repr__(self) -> str:
        def brief(value: object) -> str:
            if value and isinstance(value, dict | list):
                return "{...}" if isinstance(value, dict) else "[...]"
            return repr(value)

        return "{" + ", ".join(f"{key!r}: {brief(value)}" for key, value in self.items()) + "}"


class Result(ABC):
    """The outcome of a job. In Jupyter it shows its report, and ``print`` gives its main figures.

    Its tables are attributes, and each is made when it is first asked for.
    """

    _title: str
    _paged = False

    @cached_property
    def charts(self) -> "dict[str, Figure]":
        """The report's charts as Plotly figures, by title, to show alone, restyle or save."""
        charts: dict[str, Figure] = {}
        for section in self._sections:
            for chart in _charts_in(section.blocks):
                title = f"{chart.title} ({section.title})" if chart.title in charts else chart.title
                charts[title] = _figure(chart)
        return charts

    def to_html(self) -> str:
        """The report, as one page that works offline."""
        from oncodrift.reports.page import render_report

        return render_report(self._title, self._sections, paged=self._paged)

    @public
    def write(self, out: PathLike) -> Path:
        """Write the tables and ``report.html``, as the command does with ``--out``.

        Parameters
        ----------
        out
            A folder. It is made if need be, and the files of an earlier run in it are replaced.

        Returns
        -------
        Path
            The report.
        """
        folder = arguments.path("out", out)
        arguments.check_output_folder(folder)
        folder.mkdir(parents=True, exist_ok=True)
        self._write_tables(folder)
        (report := folder / "report.html").write_text(self.to_html(), "utf-8")
        return report

    @cached_property
    def _sections(self) -> "Sequence[Section]":
        return self._make_sections()

    @abstractmethod
    def _make_sections(self) -> "Sequence[Section]": ...

    @abstractmethod
    def _write_tables(self, folder: Path) -> None: ...

    def _repr_html_(self) -> str:
        # A frame keeps the report's styles and scripts apart from the notebook's. Without a base
        # of its own, its links would lead to the notebook's address.
        page = self.to_html().replace("<head>", '<head><base href="about:srcdoc">', 1)
        return (
            f'<iframe title="{html.escape(self._title)}" sandbox="allow-scripts allow-downloads" '
            f'style="width: 100%; height: {FRAME_HEIGHT}px; border: 1px solid #c9d0da; '
            f'box-sizing: border-box; resize: vertical" srcdoc="{html.escape(page)}"></iframe>'
        )


def _charts_in(blocks: "Iterable[Block]") -> "Iterator[Chart]":
    from oncodrift.reports.page import Chart

    for block in blocks:
        if isinstance(block, Chart):
            yield block
        else:
            yield from _charts_in(getattr(block, "blocks", ()))


def _figure(chart: "Chart") -> "Figure":
    from plotly.graph_objects import Figure

    from oncodrift.reports.page import to_json
    from oncodrift.reports.style import chart_text

    data, layout = msgspec.json.decode(to_json([chart.data, chart.layout]))
    # As in a report, a property that this version of Plotly lacks is passed over.
    figure = Figure(data, layout, skip_invalid=True)
    title = {"text": chart_text(chart.title), "x": 0.5}  # The left is for a chart's menu.
    return figure.update_layout(title=title, template="plotly_white", margin_t=60)
