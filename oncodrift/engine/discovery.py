"""The genes that each window selects, and the panel that grows from them."""

from collections import Counter
from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from oncodrift.arrays import Ints, Values, padded

KEPT_WINDOWS = 60


class Window(Struct, frozen=True, eq=False):
    """A window of labels, and the genes that mRMR selected in it.

    Closed after ``position`` samples. ``relevance`` is of every gene.
    """

    position: int
    genes: Ints
    relevance: Values


class Finding(Struct):
    """When a gene was first selected, in how many windows, and in how many for each source."""

    position: int
    windows: int = 0
    sources: dict[str, int] = {}


class Discovery(Struct, kw_only=True, eq=False):
    """The panel, by the genes' places, and the latest windows."""

    given: list[int] = []
    """The panel that the stream started with."""
    findings: dict[int, Finding] = {}
    windows: list[Window] = []
    closed: int = 0
    closed_at: int = 0
    """The order of the label that closed the last window."""

    @property
    def discovered(self) -> list[int]:
        return list(self.findings)

    def widen(self, added: int) -> None:
        self.windows = [replace(w, relevance=padded(w.relevance, added, 0)) for w in self.windows]

    def record(self, window: Window, sources: Sequence[str]) -> list[int]:
        """Return the genes that are new. A source counts if it filled a quarter of the window."""
        new = [g for g in window.genes.tolist() if g not in self.findings and g not in self.given]
        main = [name for name, count in Counter(sources).items() if 4 * count >= len(sources)]
        for gene in window.genes.tolist():
            finding = self.findings.setdefault(gene, Finding(window.position))
            finding.windows += 1
            for source in main:
                finding.sources[source] = finding.sources.get(source, 0) + 1
        self.closed += 1
        self.windows.append(window)
        del self.windows[:-KEPT_WINDOWS]
        return new
