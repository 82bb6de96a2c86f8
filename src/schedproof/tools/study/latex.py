"""A phase diagram as a LaTeX figure that needs only xcolor and booktabs."""

from collections.abc import Sequence
from typing import Any

from schedproof.tools.study.digests import detector_digest
from schedproof.tools.study.layout import PHASES, adversary_words, groups, values_of
from schedproof.tools.study.measuring import Row
from schedproof.tools.study.study_file import Plot
from schedproof.tools.study.sweep import StudyResults


def phases_latex(results: StudyResults, plot: Plot) -> str:
    study = results.study
    xs, ys = values_of(results.rows, plot.x), values_of(results.rows, plot.y)
    lines = [
        "% Written by `schedproof study`. Do not edit.",
        f"% study sha256 {study.digest}",
        f"% detector sha256 {detector_digest()}",
        r"\begin{figure}[tbp]\centering\small",
        r"\setlength{\tabcolsep}{1pt}\setlength{\fboxsep}{0pt}",
        rf"\begin{{tabular}}{{@{{}}l@{{\quad}}r@{{\quad}}*{{{len(xs)}}}{{c}}@{{}}}}\toprule",
        rf" & & \multicolumn{{{len(xs)}}}{{c}}{{{_text(plot.x)}}}\\",
        rf" & {_text(plot.y)} & {' & '.join(map(_text, xs))}\\",
    ]
    for name, rows in groups(results.rows, plot.panel).items():
        captions = [rf"\texttt{{{_text(name)}}}", _text(adversary_words(rows))]
        lines.append(r"\midrule")
        for at in range(max(len(ys), len(captions))):
            cells = [captions[at] if at < len(captions) else ""]
            if at < len(ys):
                level = [row for row in rows if row.get(plot.y) == ys[at]]
                boxes = [_box([row for row in level if row.get(plot.x) == x]) for x in xs]
                cells += [_text(ys[at]), *boxes]
            lines.append(" & ".join(cells) + r"\\")
    caption = rf"\caption{{{_caption(results, plot)}}}\label{{fig:{plot.name}}}"
    return "\n".join([*lines, r"\bottomrule\end{tabular}", caption, r"\end{figure}", ""])


def _mark(verdict: str) -> str:
    return r"$\cdot$" if verdict == "stable" else PHASES[verdict].letter


def _box(rows: Sequence[Row]) -> str:
    if not rows or "verdict" not in rows[-1]:
        return ""
    verdict, star = rows[-1]["verdict"], "" if rows[-1]["method"] == "statistical" else r"\rlap{*}"
    mark = rf"\makebox[24pt]{{\rule[-2.5pt]{{0pt}}{{10pt}}{_mark(verdict)}{star}}}"
    return rf"\colorbox[HTML]{{{PHASES[verdict].colour}}}{{{mark}}}"


def _caption(results: StudyResults, plot: Plot) -> str:
    rows = results.rows
    key = ", ".join(f"{_mark(v)}~{v}" for v in PHASES if v in values_of(rows, "verdict"))
    scopes = values_of(rows, "adversary-scope")
    parts = [
        f"{_text(plot.title or results.study.title)}.",
        f"The cells give the verdict under Poisson arrivals: {key}.",
        "A star marks one that follows from a theorem on capacity, whose premise may be observed",
        "and not proved; the others are statistical.",
    ]
    if scopes:
        within = f" ({_text(scopes[0])})" if len(scopes) == 1 else ""
        parts.append(f"The adversary is an exhaustive search of every run of a scope{within}.")
    return " ".join(parts)


def _text(value: Any) -> str:
    """Only ASCII, and no character that means something to TeX."""
    text = f"{value:g}" if isinstance(value, float) else str(value)
    plain = (c if c.isascii() and c.isprintable() else "?" for c in text)
    return "".join(
        rf"\texttt{{\char{ord(c)}}}" if c in '\\{}$&#^_%~<>|"' else "{[}" if c == "[" else c
        for c in plain
    )
