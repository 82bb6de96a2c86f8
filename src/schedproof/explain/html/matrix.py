"""The verdicts: models by properties, then theorems and saved traces. Each has its scope."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from pathlib import PurePosixPath

from schedproof.explain.html.markup import Content, Markup, prose, tag
from schedproof.explain.html.section import table
from schedproof.kernel.findings import Verdict
from schedproof.project.runner.results import REPLAY, Result, Status, on_waits
from schedspec.words import counted

_MOST_COLUMNS = 6
_SIGNS = {
    Verdict.PROVED: "∀",
    Verdict.HOLDS: "✓",
    Verdict.TESTED: "~",
    Verdict.VIOLATED: "✗",
    Verdict.UNKNOWN: "?",
}


def is_expected(result: Result) -> bool:
    return result.status() is Status.AS_EXPECTED


def badge(verdict: Verdict, href: str | None = None, label: str | None = None) -> Markup:
    words = [tag("span", "", _SIGNS[verdict], aria_hidden="true"), " ", verdict.value]
    return tag("a" if href else "span", f"badge {verdict}", words, href=href, aria_label=label)


def shortfall(result: Result) -> str:
    return "" if is_expected(result) else result.mismatch or f"expected {result.expected}"


class Matrix:
    def __init__(self, results: Sequence[Result], anchors: Mapping[str, str]) -> None:
        """`anchors` leads from a result's story to its place on the page."""
        self._anchors = anchors
        self._traces = [result for result in results if result.engine == REPLAY]
        fresh = [result for result in results if result.engine != REPLAY]
        self._theorems = [result for result in fresh if result.subject.endswith(".py")]
        self._models = [result for result in fresh if not result.subject.endswith(".py")]

    def groups(self) -> Iterator[tuple[str, Markup]]:
        if self._models:
            yield "Models", self._grid()
        if self._theorems:
            listing = self._list(self._theorems, "proof script", "theorem")
            yield "Theorems", listing
        if self._traces:
            surprises = sum(not is_expected(result) for result in self._traces)
            said = f"{surprises} not as expected" if surprises else "all as expected"
            said = f"{counted(len(self._traces), 'replay')}, {said}"
            listing = self._list(self._traces, "trace", "property")
            folded = tag("details", "", tag("summary", "", said), listing, open=surprises > 0)
            yield "Saved traces", folded

    def _grid(self) -> Markup:
        rows = [list(group) for _, group in groupby(self._models, lambda result: result.subject)]
        uses = Counter(result.property for result in self._models)
        # Properties that few models have would each make a column of blanks.
        least = max(len(rows) / 4, min(len(rows), 2))
        usual = [name for name, count in uses.most_common(_MOST_COLUMNS) if count >= least]
        columns = [name for name in uses if name in usual or len(uses) <= _MOST_COLUMNS]
        fullest = [result.property for result in max(rows, key=len)]
        columns.sort(key=lambda name: [*fullest, name].index(name))
        has_others = len(columns) < len(uses)
        titles = ["model and scope", *columns, *["other properties"] * has_others]
        return table("matrix", titles, (self._row(row, columns, has_others) for row in rows))

    def _row(self, results: list[Result], columns: list[str], has_others: bool) -> Markup:
        by_name = {result.property: result for result in results}
        cells = [
            tag("td", "", self._verdict(by_name[name]), data_label=name)
            if name in by_name
            else tag("td", "blank", tag("span", "muted", "-", role="img", aria_label="not checked"))
            for name in columns
        ]
        if has_others:
            others = [result for result in results if result.property not in columns]
            named = (tag("div", "", self._verdict(r, r.property)) for r in others)
            cells.append(tag("td", "others", named))
        title = tag("summary", "", _path(results[0].subject))
        facts = (tag("li", "", tag("b", "", r.property), _facts(r)) for r in results)
        details = tag("details", "", title, tag("ul", "facts", facts))
        return _filtered(results, tag("th", "", details, _scopes(results), scope="row"), cells)

    def _list(self, results: list[Result], *titles: str) -> Markup:
        rows = (
            _filtered(
                [result],
                tag("th", "", _path(result.subject), scope="row"),
                tag("td", "", result.property),
                tag("td", "", self._verdict(result)),
                tag(
                    "td",
                    "scope",
                    tag("details", "", tag("summary", "", result.scope), _facts(result)),
                ),
            )
            for result in results
        )
        return table("matrix list", [*titles, "verdict", "scope"], rows)

    def _verdict(self, result: Result, name: str = "") -> Content:
        anchor = self._anchors.get(result.story)
        href, violated = anchor and f"#{anchor}", result.verdict is Verdict.VIOLATED
        label = f"violated: the counterexample to {result.property} in {result.subject}"
        beyond = tag("a", "", "violated beyond the scope", href=href)
        warning = beyond if href and not violated else "with a warning"
        return [
            badge(result.verdict, href, label) if violated and href else badge(result.verdict),
            name,
            tag("small", "surprise", shortfall(result)) if not is_expected(result) else None,
            tag("small", "muted", "as expected") if violated and is_expected(result) else None,
            tag("small", "warning", warning) if result.warnings else None,
        ]


def _filtered(results: list[Result], *cells: Content) -> Markup:
    marks = {"unexpected" for result in results if not is_expected(result)}
    marks |= {result.verdict.value for result in results}
    names = (filter(None, (r.subject, r.property, r.claim)) for r in results)
    words = " ".join(dict.fromkeys(name for some in names for name in some))
    return tag("tr", "", cells, data_marks=" ".join(sorted(marks)), data_words=words)


def _path(subject: str) -> Content:
    name = PurePosixPath(subject).name
    return [tag("span", "muted", subject.removesuffix(name)), tag("b", "", name)]


def _scopes(results: list[Result]) -> Iterator[Markup]:
    scopes = dict.fromkeys(result.scope for result in results)
    for scope in scopes:
        inside = [result for result in results if result.scope == scope]
        verdicts = {result.verdict for result in inside}
        # A verdict is the shortest label for a scope, where no other scope shares it.
        is_shared = any(r.verdict in verdicts and r.scope != scope for r in results)
        labels = dict.fromkeys(r.property if is_shared else r.verdict.value for r in inside)
        label = tag("i", "", ", ".join(labels), ": ") if len(scopes) > 1 else None
        yield tag("p", "scope", label, scope)


def _facts(result: Result) -> Content:
    facts = [
        f"{result.verdict}, for {result.scope}",
        f"Engine: {result.engine}",
        result.states and f"{result.states:,} states",
        *(f"{name.capitalize()}: {said}" for name, said in on_waits(result)),
        result.claim and f"Claim `{result.claim}`",
        result.reason,
        *result.notes,
        *(f"Warning: {warning}" for warning in result.warnings),
    ]
    return [tag("div", "", prose(str(fact))) for fact in facts if fact]
