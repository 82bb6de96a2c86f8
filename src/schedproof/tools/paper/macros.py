"""Every number, and every verdict, as a definition that `\\spValue` looks up."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from schedproof.explain.story.data import StepKind, Story, StoryShape
from schedproof.kernel.findings import Verdict
from schedproof.project.runner.results import waits_in_words
from schedproof.tools.paper import tex
from schedproof.tools.paper.entries import PaperEntry, short_keys, slug
from schedproof.tools.paper.environments import value_of


def macros_of(entries: Sequence[PaperEntry], tools: Mapping[str, str], seed: int) -> str:
    groups = {
        "all": dict(_totals(entries)) | {"seed": str(seed)},
        "tools": {name: tex.text(version) for name, version in tools.items()},
        **{entry.key: dict(_values(entry)) for entry in entries},
    }
    lines = [rf"\spAlias{{{name}}}{{{key}}}%" for name, key in sorted(short_keys(entries).items())]
    for key, values in groups.items():
        for name, value in values.items():
            field = ".".join(map(slug, name.split(".")))
            lines.append(rf"\spDefine{{{key}}}{{{field}}}{{{value}}}%")
    return "\n".join(lines)


def _totals(entries: Sequence[PaperEntry]) -> Iterator[tuple[str, str]]:
    claims = [entry for entry in entries if entry.statement.claim]
    counts = {
        "results": len(entries),
        "claims": len(claims),
        "models": len({e.statement.subject for e in entries if not e.statement.is_theorem}),
        "scripts": len({e.statement.subject for e in entries if e.statement.is_theorem}),
        "obligations": sum(entry.obligations for entry in entries),
    }
    for prefix, group in (("", entries), ("claims.", claims)):
        verdicts = Counter(entry.result.verdict for entry in group)
        counts |= {prefix + verdict: verdicts[verdict] for verdict in Verdict}
    return ((name, tex.number(count)) for name, count in counts.items())


def _values(entry: PaperEntry) -> Iterator[tuple[str, str]]:
    result = entry.result
    yield from entry.statement.values.items()
    if story := entry.story:
        yield from _of_story(story)
    if result.states is not None:
        yield "states", tex.number(result.states)
    if result.verdict is Verdict.PROVED:
        yield "obligations", tex.number(entry.obligations)
    if result.wait_bound:
        yield "bound", rf"\ensuremath{{{tex.prose(result.wait_bound).strip('$')}}}"
    if result.worst_wait:
        yield "waits", tex.text(waits_in_words(result.worst_wait, result.classes))
        yield "waits.scope", entry.typeset_wait_scope
        for group, wait in sorted(result.worst_wait.items()):
            # An unbounded wait has no macro, so a sentence that quotes a bound cannot outlive it.
            if wait is not None:
                yield f"wait.{group}", tex.number(wait)
    yield "scope", entry.typeset_scope.replace(r"that\newline", "that").replace(r"\newline", ";")
    yield "verdict", str(result.verdict)


def _of_story(story: Story) -> Iterator[tuple[str, str]]:
    if story.shape is StoryShape.THEOREM:
        for part in story.steps[0].parts:
            yield "result" if part.label == "result" else f"input.{part.label}", value_of(part.text)
        return
    yield "trace.steps", tex.number(story.steps[-1].number if story.steps else 0)
    if story.shape is StoryShape.POOL:
        yield "trace.ticks", tex.number(max((step.tick for step in story.steps), default=0))
        if story.loop is not None:
            lap = [step.tick for step in story.steps[story.loop :] if step.kind is StepKind.TICK]
            yield "trace.loop", tex.number(lap[-1] - lap[0] + 1 if lap else 0)
