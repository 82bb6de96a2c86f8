"""All the files that `schedproof paper` makes for LaTeX, by their paths."""

from collections.abc import Mapping, Sequence
from importlib.resources import files

from schedproof.explain.story.data import StoryShape
from schedproof.tools.paper import tex
from schedproof.tools.paper.chart import chart_of
from schedproof.tools.paper.entries import PaperEntry
from schedproof.tools.paper.environments import FOLDERS, environment_of
from schedproof.tools.paper.graph import graph_of
from schedproof.tools.paper.macros import macros_of
from schedproof.tools.paper.manifest import HEADER
from schedproof.tools.paper.result_tables import tables_of

CATALOGUE = "catalogue.tex"


def fragments_of(
    entries: Sequence[PaperEntry], tools: Mapping[str, str], seed: int
) -> dict[str, str]:
    parts = {f"tables/{name}.tex": table for name, table in tables_of(entries).items()}
    for entry in entries:
        parts |= {f"{folder}/{entry.key}.tex": text for folder, text in _of_entry(entry).items()}
    whole = {
        "schedproof.tex": (files(__package__) / "schedproof.tex").read_text("ascii").rstrip("\n"),
        "macros.tex": macros_of(entries, tools, seed),
        CATALOGUE: _catalogue(list(parts)),
        **parts,
    }
    return {path: f"{HEADER}\n{text.removesuffix('%')}%\n" for path, text in whole.items()}


def _of_entry(entry: PaperEntry) -> dict[str, str]:
    folder, story = FOLDERS.get(entry.result.verdict), entry.story
    if folder is None:
        return {}
    parts = {folder: environment_of(entry), "source": entry.statement.source}
    if story and story.shape is not StoryShape.THEOREM and story.steps:
        parts |= {"traces": chart_of(story), "wait-for": graph_of(story) or ""}
    return {folder: text for folder, text in parts.items() if text}


def _catalogue(paths: list[str]) -> str:
    """A document that shows each fragment under its path."""
    lines = [
        r"\documentclass{article}",
        r"\usepackage[margin=25mm]{geometry}",
        r"\input{schedproof}",
        r"\begin{document}",
    ]
    for path in paths:
        lines.append(rf"\subsubsection*{{{tex.code(path)}}}\input{{{path}}}")
    return "\n".join([*lines, r"\end{document}"])
