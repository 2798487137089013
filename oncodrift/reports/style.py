"""What every chart shares: colours, named axes, and labels that stay text."""

import html
from collections import Counter
from collections.abc import Sequence
from itertools import takewhile
from typing import Any

# Okabe and Ito's colours, then Paul Tol's: both are made to survive colour blindness.
PALETTE = (
    *("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#332288", "#999933"),
    *("#882255", "#44AA99", "#000000", "#DDCC77", "#AA4499", "#117733", "#CC6677", "#88CCEE"),
    *("#777777", "#EE8866", "#663333", "#BBCC33"),
)
# Whatever is not a subtype is drawn without a subtype's colour.
INK, GREY, PALE, ALARM = "#1c2430", "#7b8696", "#b8bec7", "#b23c0a"
SHADES = [[0, "#f5f7f9"], [0.5, "#7f97b3"], [1, "#14263d"]]
_SYMBOLS = ("circle", "diamond", "square", "triangle-up")


def class_colours(classes: Sequence[str]) -> dict[str, str]:
    """A colour for each class by its place in ``classes``, so pass the same order everywhere."""
    return {name: PALETTE[place % len(PALETTE)] for place, name in enumerate(classes)}


def class_marker(place: int) -> dict[str, str]:
    """A subtype's colour and shape.

    No eye tells twenty colours apart, so the shape changes after every six.
    """
    return {"color": PALETTE[place % len(PALETTE)], "symbol": _SYMBOLS[place // 6 % len(_SYMBOLS)]}


def chart_text(text: str) -> str:
    """A user's text, escaped for Plotly.

    Plotly reads tags, and ``%{...}`` in templates, out of any label.
    """
    return html.escape(text, quote=False).replace("%{", "&#37;{")


def short_names(names: Sequence[str], width: int = 30) -> list[str]:
    """Chart text for ticks and keys, where one long name would squeeze the plot away.

    Names stay distinct. Those with one beginning keep the part where they begin to differ.

    >>> short_names(["LumA", "B-ALL with a kinase fusion, ABL class, adult",
    ...              "B-ALL with a kinase fusion, JAK class, adult"])
    ['LumA', 'B-ALL with…ABL class, adult', 'B-ALL with…JAK class, adult']
    """
    distinct, head = list(dict.fromkeys(names)), width // 3
    short = {}
    for name in distinct:
        alike = [other for other in distinct if other[:head] == name[:head]]
        shared = takewhile(lambda letters: len(set(letters)) == 1, zip(*alike, strict=False))
        parting = len([*shared]) if len(alike) > 1 else 0
        if len(name) > width and parting > head + 1:
            rest = elided(name[min(parting, len(name) - head) :], width - head - 1)
            short[name] = f"{name[:head]}…{rest}"
        else:
            short[name] = elided(name, width)
    counts = Counter(short.values())
    for number, name in enumerate(distinct, 1):
        if counts[short[name]] > 1:
            short[name] += f" ({number})"
    return [chart_text(short[name]) for name in names]


def elided(name: str, width: int) -> str:
    """A name without its middle, if it is longer than ``width``."""
    tail = width // 3
    return name if len(name) <= width else f"{name[: width - tail - 1]}…{name[-tail:]}"


def axes(x: str, y: str, **layout: Any) -> dict[str, Any]:
    """A layout with both axes named. ``xaxis`` and ``yaxis`` in ``layout`` add to them."""
    for axis, title in (("xaxis", x), ("yaxis", y)):
        layout[axis] = {"title": {"text": title}, "automargin": True, **layout.get(axis, {})}
    return layout


def named_cells(names: Sequence[str]) -> dict[str, Any]:
    """An axis of names, which as tick text cannot be taken for numbers or dates."""
    ticks = {"tickvals": list(range(len(names))), "ticktext": names}
    return ticks | {"ticks": "", "showgrid": False, "zeroline": False, "fixedrange": True}


def percent(share: float | None, digits: int = 0) -> str:
    """A share that rounding never turns into all or none.

    >>> percent(0.996), percent(1), percent(0.0001, 1)
    ('>99%', '100%', '<0.1%')
    """
    if share is None:
        return "\N{EN DASH}"
    least = 10 ** (-2 - digits)
    if 0 < share <= least / 2:
        return f"<{least:.{digits}%}"
    if 1 - least / 2 <= share < 1:
        return f">{1 - least:.{digits}%}"
    return f"{share:.{digits}%}"


def count_of(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def sentence(clause: str) -> str:
    return f"{clause[:1].upper()}{clause[1:]}."
