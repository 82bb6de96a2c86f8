"""The page itself. It loads nothing, and its policy lets no script run but its own."""

import base64
import hashlib
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import PurePosixPath

from schedproof.explain.html.markup import Content, Markup, prose, tag
from schedproof.explain.html.matrix import Matrix, badge, is_expected, shortfall
from schedproof.explain.html.section import story_section
from schedproof.explain.html.style import asset, page_style
from schedproof.explain.story.data import Story
from schedproof.kernel.findings import Verdict
from schedproof.project.runner.results import REPLAY, Result, Status, Verification
from schedspec.words import counted

_HEADLINES = {
    Status.AS_EXPECTED: "Everything is as expected",
    Status.CONTRARY: "Not as expected",
    Status.SHORT: "Short of what was expected",
    Status.BAD_INPUT: "Not everything could be checked",
    Status.FAULT: "An internal fault: trust none of these verdicts",
}
_MEANINGS = {
    Verdict.PROVED: "by Z3, for any size",
    Verdict.HOLDS: "for every run in the scope",
    Verdict.TESTED: "random runs found nothing",
    Verdict.VIOLATED: "with a replayed counterexample",
    Verdict.UNKNOWN: "not settled",
}
_FILTERS = {
    "": "all verdicts",
    "unexpected": "not as expected",
    **{v.value: v.value for v in Verdict},
}


def verify_page(outcome: Verification) -> str:
    told: dict[str, Result] = {}
    for result in sorted(outcome.results, key=lambda r: (is_expected(r), r.engine == REPLAY)):
        if result.story:
            told.setdefault(result.story, result)
    anchors = _anchors(told)
    stories = {text: Story.from_json(text) for text in told}
    links = [f"#{anchor}" for anchor in anchors.values()]
    sections = [
        story_section(stories[text], anchors[text], _header(result, links, place))
        for place, (text, result) in enumerate(told.items())
    ]
    groups = dict(Matrix(outcome.results, anchors).groups())
    if fresh := [result for result in told.values() if result.engine != REPLAY]:
        groups["Counterexamples"] = _index(fresh, anchors, stories)
    ids = {name: name.lower().replace(" ", "-") for name in groups}
    jumps = (tag("a", "", name, href=f"#{ids[name]}") for name in groups)
    overview = [
        _banner(outcome),
        tag("nav", "", jumps, aria_label="Sections") if len(groups) > 1 else None,
        _attention(outcome, anchors),
        _filters() if outcome.results else None,
        (tag("section", "group", tag("h2", "", n), groups[n], id=ids[n]) for n in groups),
        tag("p", "muted", "Nothing matches.", id="nothing", hidden=True),
    ]
    title = f"schedproof: {_HEADLINES[outcome.status()].lower()}"
    return _document(title, tag("div", "", overview, id="overview"), sections)


def replay_page(heading: str, scope: str, story: Story | None, difference: str | None) -> str:
    said = tag("span", "muted", "The trace behaves as recorded.")
    if difference is not None:
        said = tag("strong", "surprise", f"The trace does not behave as recorded: {difference}")
    scoped = tag("p", "scope", f"Scope: {scope}") if scope else None
    header = tag("header", "", tag("h1", "", heading), tag("p", "", said), scoped)
    return _document(
        f"{heading} - schedproof", story_section(story, "story", header) if story else header
    )


def _document(title: str, *body: Content) -> str:
    script = asset("page.js")
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    policy = f"default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-{digest}'"
    head = [
        tag("meta", "", charset="utf-8"),
        tag("meta", "", http_equiv="Content-Security-Policy", content=policy),
        tag("meta", "", name="viewport", content="width=device-width, initial-scale=1"),
        tag("title", "", title),
        tag("style", "", Markup(page_style())),
        tag("script", "", Markup(script)),
    ]
    page = tag("html", "", tag("head", "", head), tag("body", "", tag("main", "", body)), lang="en")
    return f"<!doctype html>\n{page}\n"


def _anchors(told: dict[str, Result]) -> dict[str, str]:
    """Names that stay the same from run to run, so that links to them last."""
    anchors, seen = {}, Counter[str]()
    for text, result in told.items():
        stem = PurePosixPath(result.subject).name.partition(".")[0]
        name = re.sub(r"[^\w.-]", "_", f"{stem}.{result.property}", flags=re.ASCII)
        seen[name] += 1
        anchors[text] = name + f"~{seen[name]}" * (seen[name] > 1)
    return anchors


def _banner(outcome: Verification) -> Markup:
    status = outcome.status()
    counts = Counter(result.verdict for result in outcome.results)
    tally = (
        tag(
            "li",
            "",
            tag("b", "", counts[verdict]),
            " ",
            badge(verdict),
            tag("small", "muted", words),
        )
        for verdict, words in _MEANINGS.items()
        if counts[verdict]
    )
    subjects = counted(len({result.subject for result in outcome.results}), "subject")
    line = f"schedproof verify: {counted(len(outcome.results), 'result')} on {subjects}"
    line += f", {len(outcome.skipped)} skipped" * bool(outcome.skipped)
    return tag(
        "header",
        "",
        tag("p", "muted", f"{line}, exit status {int(status)}"),
        tag("h1", "pass" if status is Status.AS_EXPECTED else "surprise", _HEADLINES[status]),
        tag("ul", "tally", tally),
        (tag("p", "muted", prose(f"Note: {notice}")) for notice in outcome.notices),
    )


def _attention(outcome: Verification, anchors: dict[str, str]) -> Markup | None:
    def items() -> Iterator[Content]:
        yield from (f"Internal fault: {fault}" for fault in outcome.faults)
        yield from (f"Error: {error}" for error in outcome.errors)
        yield from (f"Weaker than the baseline: {each}" for each in outcome.weakenings or ())
        for result in outcome.results:
            if not is_expected(result):
                anchor = anchors.get(result.story)
                name = f"{result.subject}: {result.property}"
                yield [
                    tag("a" if anchor else "b", "", name, href=anchor and f"#{anchor}"),
                    [" ", badge(result.verdict), " ", tag("span", "muted", shortfall(result))],
                    tag("p", "", prose(result.reason)),
                ]

    listed = [tag("li", "", item) for item in items()]
    heading = tag("h2", "", "To look at")
    return tag("section", "attention", heading, tag("ul", "", listed)) if listed else None


def _filters() -> Markup:
    words = "Filter by model, property or claim"
    search = tag("input", "", type="search", id="search", placeholder=words, aria_label=words)
    options = (tag("option", "", text, value=value) for value, text in _FILTERS.items())
    choice = tag("select", "", options, id="marks", aria_label="Show")
    return tag("div", "filters", search, choice, role="search")


def _index(results: list[Result], anchors: dict[str, str], stories: dict[str, Story]) -> Markup:
    items = [
        tag(
            "li",
            "",
            tag("a", "", f"{result.subject}: {result.property}", href=f"#{anchors[result.story]}"),
            tag("p", "", prose(" ".join([story.sentence, *story.remarks]))),
            data_marks=f"{result.verdict}{'' if is_expected(result) else ' unexpected'}",
            data_words=f"{result.subject} {result.property} {result.claim or ''}",
        )
        for result in results
        for story in [stories[result.story]]
    ]
    return tag("ul", "index", items)


def _header(result: Result, links: list[str], place: int) -> Markup:
    ways = [
        tag("a", "home", "← All verdicts", href="#overview"),
        tag("span", "muted", f"Counterexample {place + 1} of {len(links)}"),
        tag("a", "", "Previous", href=links[place - 1], rel="prev") if place else None,
        tag("a", "", "Next", href=links[place + 1], rel="next") if links[place + 1 :] else None,
    ]
    said = shortfall(result) or "as expected"
    scope = f"Scope: {result.scope}"
    if result.verdict is not Verdict.VIOLATED:
        said, scope = "beyond the scope", f"Its verdict is {result.verdict} for {result.scope}"
    trace = result.trace or result.beyond_scope_trace
    return tag(
        "header",
        "",
        tag("nav", "", ways, aria_label="Counterexamples"),
        tag("h1", "", f"{result.subject}: {result.property}", tabindex=-1),
        tag(
            "p",
            "",
            [badge(Verdict.VIOLATED), " "],
            tag("span", "muted" if is_expected(result) else "surprise", said),
            tag("span", "muted", " · ", tag("code", "", trace)) if trace else None,
        ),
        tag("p", "scope", scope),
    )
