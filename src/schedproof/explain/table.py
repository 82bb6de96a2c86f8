"""Rows of cells as aligned lines. Every command's tables are made here."""

from collections.abc import Iterator, Mapping, Sequence

from schedproof.explain.terminal import Terminal
from schedproof.inputs import on_one_line


def table(
    rows: Sequence[Sequence[str]],
    terminal: Terminal,
    *,
    headings: int = 1,
    names: int = 1,
    styles: Mapping[tuple[int, int], str] | None = None,
) -> Iterator[str]:
    """The first `headings` rows are bold, and the first `names` columns are flush left.

    Cells may hold users' text. `styles` has the style of some of them, by row and column.
    """
    texts = [[on_one_line(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*texts, strict=True)]
    for y, row in enumerate(texts):
        padded = [(c.ljust if x < names else c.rjust)(widths[x]) for x, c in enumerate(row)]
        cells = [terminal.paint(c, (styles or {}).get((y, x), "")) for x, c in enumerate(padded)]
        yield terminal.paint("  ".join(cells).rstrip(), "bold" if y < headings else "")
