"""A result as a theorem, a bounded result or a counterexample. Its verdict alone decides which."""

import ast
import re
from contextlib import suppress

from schedproof.explain.story.data import Story
from schedproof.kernel.findings import Verdict
from schedproof.project.runner.results import DOOMED, ENDS_EARLY, waits_in_words
from schedproof.tools.paper import hypotheses, sketches, tex
from schedproof.tools.paper.entries import PaperEntry, placeless
from schedproof.tools.paper.formulas import NoNotation, literal
from schedproof.tools.paper.sentences import NEVER
from schedspec.words import counted

_SHORT = 30
# A premise that raises is not met, so the theorem must not seem to cover that input.
_MAY_RAISE = re.compile(
    r"\\lfloor|\\bmod|\}[_^]\{|m(?:in|ax)\b|m(?:in|ax)_|\\mathrm|\\spOr|spListing"
)
_DEFINED = " each of these, read from left to right, is defined and true:"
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
    sketch = statement.sentence.sketch or sketches.of_ranking(entry.result.proof_sketch)
    whole = tex.environment(
        _ENVIRONMENTS[verdict],
        rf"\spLabel{{{entry.key}}}%",
        body,
        rf"\spProof{{{sketch}}}%" if sketch and verdict is Verdict.PROVED else "",
        rf"\spEvidence{{{_evidence(entry)}{_fine_print(entry)}}}{{{tex.code(statement.subject)}}}",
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


def _supposed(entry: PaperEntry) -> str:
    """All that comes before "Then"."""
    statement, sentence = entry.statement, entry.statement.sentence
    lead, premises = "Suppose that", list(sentence.premises)
    if statement.is_theorem:
        lead += _DEFINED * bool(_MAY_RAISE.search("".join(premises)))
        premises += [f"sequences have {entry.most_items}"] if entry.most_items else []
    elif statement.has_pool:
        premises[:0] = hypotheses.of_pool(entry.scope, sentence.stated)
    else:
        lead, premises = "Its setting is as follows:", hypotheses.of_machine(entry.scope)
    if not premises:
        return sentence.opening
    marks = ";" * (len(premises) - 1) + "."
    items = tex.environment("spHypotheses", *map(_item, premises, marks))
    return f"{sentence.opening}\n{lead}\n{items}".lstrip()


def _item(latex: str, mark: str) -> str:
    words, command, tag = latex.partition(r"\spTag")
    is_display = words.endswith((r"\end{spListing}", r"\end{spClauses}"))
    return rf"\item {words}{mark * (not is_display)}{command}{tag}"


def _assertion(entry: PaperEntry) -> str:
    result, sentence = entry.result, entry.statement.sentence
    lines = [_supposed(entry), f"Then {sentence.claim}"]
    if result.wait_bound:
        pool = " on $G$ GPUs" * ("G" in result.wait_bound)
        lines.append(
            f"Moreover, if at most $Q$ jobs are live at once{pool} and none has more than $D$ "
            f"ticks of work, then no {sentence.job} waits more than "
            f"{tex.prose(result.wait_bound)} ticks."
        )
    elif result.worst_wait and result.verdict is Verdict.HOLDS:
        waits = waits_in_words(result.worst_wait, result.classes)
        whose = f" of a {sentence.job}" * (sentence.job != "job")
        lines.append(f"The worst wait{whose} is {tex.text(waits)}.")
    gaps = (each for each in result.warnings if ENDS_EARLY.match(each) or DOOMED.match(each))
    lines += (f"However, {tex.text(placeless(each))}." for each in gaps)
    return "\n".join(filter(None, lines)) + sentence.definitions


def _refutation(entry: PaperEntry) -> str:
    story, sentence = entry.story, entry.statement.sentence
    denial = f"It does not follow that {sentence.claim}{sentence.definitions}"
    denial = denial.replace(f"It does not follow that {NEVER}", "Then it can happen that", 1)
    opening = f"{_supposed(entry)}\n{denial}\n".lstrip()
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


def _fine_print(entry: PaperEntry) -> str:
    statement = entry.statement
    if statement.is_theorem:
        return "".join(f" Here {tex.text(each)}." for each in entry.scope.split("; ")[1:])
    code = statement.sentence.defined_by
    return f" The property is defined by {code}." if code else ""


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
