"""A result as a theorem, a bounded result or a counterexample. Its verdict alone decides which."""

import ast
import re
from contextlib import suppress

from schedproof.explain.story.data import Story
from schedproof.kernel.findings import Verdict
from schedproof.project.runner.results import waits_in_words
from schedproof.tools.paper import tex
from schedproof.tools.paper.entries import PaperEntry, placeless
from schedproof.tools.paper.formulas import NoNotation, literal
from schedspec.words import counted

_SHORT = 30
FOLDERS = {
    Verdict.PROVED: "theorems",
    Verdict.HOLDS: "bounded",
    Verdict.VIOLATED: "counterexamples",
}
_ENVIRONMENTS = {
    Verdict.PROVED: "sptheorem",
    Verdict.HOLDS: "spbounded",
    Verdict.VIOLATED: "spcounterexample",
}


def environment_of(entry: PaperEntry) -> str:
    verdict, statement = entry.result.verdict, entry.statement
    body = _refutation(entry) if verdict is Verdict.VIOLATED else _assertion(entry)
    whole = tex.environment(
        _ENVIRONMENTS[verdict],
        rf"\spLabel{{{entry.key}}}%",
        body,
        rf"\spEvidence{{{_evidence(entry)}}}{{{tex.code(statement.subject)}}}",
        arguments=f"[{{{tex.text(entry.title)}}}]",
    )
    # So that a copy of this file, too, fails once the verdict is another.
    return rf"\spRequire{{{entry.key}}}{{{verdict}}}%" + f"\n{whole}"


def value_of(spelled: str) -> str:
    """A Python value: mathematics if it is made of numbers, and otherwise as Python writes it."""
    with suppress(ValueError, SyntaxError, NoNotation, RecursionError):
        latex = literal(ast.literal_eval(spelled)).latex
        latex = latex.replace(r"\allowbreak ", "") if len(spelled) < _SHORT else latex
        return rf"\ensuremath{{{latex}}}"
    return tex.code(spelled)


def _claim(entry: PaperEntry) -> str:
    sentence = entry.statement.sentence
    if entry.statement.is_theorem:
        return sentence.opening + sentence.rest
    return f"{sentence.opening} \\spScope{{{tex.text(entry.scope)}}}, {sentence.rest}"


def _assertion(entry: PaperEntry) -> str:
    result, claim = entry.result, _claim(entry)
    if entry.statement.is_theorem and result.verdict is not Verdict.PROVED:
        return f"Only within this scope: {tex.text(entry.scope)}.\n{claim}"
    if result.worst_wait and result.verdict is Verdict.HOLDS:
        waits = waits_in_words(result.worst_wait, result.classes)
        return f"{claim}\nThe worst wait is {tex.text(waits)}."
    return claim


def _refutation(entry: PaperEntry) -> str:
    story, claim = entry.story, _claim(entry)
    opening = f"It is false that {claim[0].lower()}{claim[1:]}\n"
    if story and entry.statement.is_theorem and (failure := _failing_call(entry, story)):
        return opening + failure
    words = placeless(story.sentence if story else entry.result.reason)
    return rf"{opening}\spWitness {tex.text(words)}"


def _failing_call(entry: PaperEntry, story: Story) -> str | None:
    variables = entry.statement.sentence.variables
    values = {
        part.label: f"${variables[part.label]} = {{}}${value_of(part.text)}"
        for part in story.steps[0].parts
    }
    failed = re.match(r"`(.*?)`", "".join(story.remarks))
    if not failed or "result" not in values:
        return None
    result = values.pop("result")
    which = tex.code(failed[1]) if failed[1].isidentifier() else "a conclusion"
    inputs = " and ".join(values.values()) or "no input"
    return rf"\spWitness For {inputs}, it returns {result}, and {which} fails."


def _evidence(entry: PaperEntry) -> str:
    result = entry.result
    if result.verdict is Verdict.PROVED and not entry.obligations:
        return "Proved from the source, by simplification alone."
    if result.verdict is Verdict.PROVED:
        return f"Proved by Z3 from the source, in {counted(entry.obligations, 'obligation')}."
    if result.verdict is Verdict.VIOLATED:
        return "Replayed on the source."
    if result.engine == "explore" and result.states is not None:
        states = counted(result.states, "state")
        return f"Every run of the scope was searched ({states}). No claim is made beyond it."
    return "Z3 finds no counterexample in the scope. No claim is made beyond it."
