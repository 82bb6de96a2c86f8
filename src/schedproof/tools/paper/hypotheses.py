"""The scope of a verdict as the hypotheses of a theorem.

They are read from the scope's own words, since only those say what the engine covered. A clause
that is not known here is quoted, so none is ever lost.
"""

import re
from collections.abc import Collection, Iterator, Sequence

from schedproof.tools.paper import tex
from schedspec.words import listed

_SIZES = {
    r"(\S+ GPUs?|any number of GPUs.*)": r"the pool has \1",
    r"[\d,]+ [a-z]+|any number of (?!jobs)[a-z]+(?: from \S+ up)?": r"the pool has \g<0>",
    r"at most 1 live job": "at most 1 job is live at once",
    r"at most (\S+) live jobs": r"at most \1 jobs are live at once",
    r"any number of jobs": "any number of jobs may be live",
}
_FIELD = "(need|duration|estimate|tenant|deadline|grace|layout|growth)"
_TRAITS = {
    r"any need that fits them": "any need that fits the pool",
    r"any need|any duration|no deadline": r"\g<0>",
    r"any duration or (unknown|endless|unknown or endless)": r"any duration, which may be \1",
    r"elastic up to (.*) or not at all": r"a fixed size or one that is elastic up to \1",
    r"elastic up to .*": r"a size that is \g<0>",
    r"not elastic": "a fixed size",
    r"(resources|speeds|attributes) \(.*\)( or the usual ones)?|the usual speeds": r"\g<0>",
    r"(resources|speeds|attributes) (\{.*)": r"\1 in \2",
    r"exact estimates": "an exact estimate",
    rf"{_FIELD}s? \{{?([^\s,{{}}]+)\}}?": r"\1 \2",
    rf"{_FIELD}s (\{{.*\}})": r"\1 in \2",
    rf"{_FIELD}s (\S+ to \S+)": r"\1 from \2",
    r"(estimate|deadline)s? (.*) or (exact|none)": r"\1 \2 or \3",
    r"priority \S+": r"\g<0>",
    r"priorities (\{.*\})": r"priority in \1",
    r"priorities (\S+ to \S+)": r"priority from \1",
    r"host slots 1": "1 host slot",
    r"host slots (\d+|\S+ to \S+)": r"\1 host slots",
    r"host slots (\{.*\})": r"a number of host slots in \1",
}
_PINNING = {"pinned": "is pinned", "not pinned": "is not pinned", "pinned or not": "may be pinned"}
_RULES = {
    r"(preempted jobs|preemption costs|eviction takes) .*": r"\g<0>",
    r"(owners|workers) (cancel jobs|fail)": r"\1 may \2",
    r"the scheduler crashes": "the scheduler may crash",
    r"no job overruns its estimate|failures recur|a node may stay down": r"\g<0>",
    r"only nodes? .* can fail": r"\g<0>",
    r"a cluster with (.*)": r"the cluster also has \1",
    r"\S+ of kind .*": r"the pool has \g<0>",
    r"work by size (.*)": r"the work that a job does in a tick is, by its size, \1",
    r"checkpoints every .*": r"jobs write \g<0>",
    r"a pool of (\S+ host slots?)": r"the pool also has \1",
    r"oversized jobs rejected": "oversized jobs are rejected",
    r"partial grants": "a job may hold a part of its need",
    r"(weights|guarantees) (\(.*\))": r"the tenants have the \1 \2",
    r"nodes of .*": r"the pool is made of \g<0>",
    r"decisions at (.*)": r"the policy decides at \1",
    r"(jobs of over .*) (rejected or stopped)": r"\1 are \2",
    r"at most (\S+) waiting at (.*)": r"at most \1 may wait at \2",
    r"(promises of up to \S+) at (.*)": r"\1 are made at \2",
    r"a margin of .*": r"each promise has \g<0>",
    r"leases of (.*)": r"leases last \1",
    r"no (transactions)": r"there are no \1",
    r"no (fencing|reconciliation)": r"there is no \1",
    r"waits asked of (.*)": r"waits are asked only of jobs with \1",
    r"up to (any other exception.*)": r"a run ends at \1",
    r"but no (list of .*)": r"there is no \1",
    r"assuming(?: that)? (.*)": r"\1",
    r"([a-z]+(?:-[a-z]+)*) ((?:within|while|of) .*)": r"the property \1 is asked too, \2",
}
_MOST_WORDS = 6
"""Of a clause that can stand alone. With longer ones, the commas are those of a sentence."""


def of_pool(scope: str, stated: Collection[str] = ()) -> list[str]:
    """LaTeX for clauses that follow "suppose that". Those in `stated` are said elsewhere."""
    if scope.startswith("beyond "):
        return [f"the sizes may go {tex.prose(scope)}"]
    # The commas between resources divide no clauses.
    scope = re.sub(
        r"a cluster with \w+ \d+(, \w+ \d+)*", lambda m: m[0].replace(",", " and"), scope
    )
    first, *more = scope.split("; ")
    clauses = [each for each in (*_split(first, ", "), *more) if each not in stated]
    sizes = sorted(filter(None, (_reworded(each, _SIZES) for each in clauses)), reverse=True)
    traits = [each for each in clauses if _is_trait(each)]
    found = [tex.prose(", and ".join(sizes))] * bool(sizes)
    found += [f"each job {_of_job(traits)}"] * bool(traits)
    for clause in clauses:
        if kinds := _kinds(clause):
            found.append(f"each job is of one of these kinds:\n{_one_of(kinds)}")
        elif not (clause in traits or _reworded(clause, _SIZES)):
            found.append(tex.prose(_reworded(clause, _RULES) or f"the scope says: {clause}"))
    return found


def of_machine(scope: str) -> list[str]:
    """A machine of the user's has its own words, so they are only taken apart."""
    found = []
    for part in filter(None, scope.split("; ")):
        clauses = list(_split(part, ", "))
        is_list = all(len(each.split()) <= _MOST_WORDS for each in clauses)
        found += clauses if is_list else [part]
    return list(map(tex.prose, found))


def _split(words: str, separator: str) -> Iterator[str]:
    """At each separator that is in no brackets, and that no "and" follows."""
    depth = start = 0
    for at, char in enumerate(words):
        depth += (char in "([{") - (char in ")]}")
        if depth == 0 and words.startswith(separator, at) and not words.startswith(", and ", at):
            yield words[start:at]
            start = at + len(separator)
    yield words[start:]


def _reworded(clause: str, table: dict[str, str]) -> str | None:
    matches = ((re.fullmatch(pattern, clause), words) for pattern, words in table.items())
    return next((match.expand(words) for match, words in matches if match), None)


def _is_trait(clause: str) -> bool:
    return clause in _PINNING or _reworded(clause, _TRAITS) is not None


def _kinds(clause: str) -> list[list[str]]:
    if not (clause.startswith("(needs ") and clause.endswith(")")):
        return []
    kinds = [list(_split(each[1:-1], ", ")) for each in _split(clause, " or ")]
    return kinds if all(_is_trait(trait) for kind in kinds for trait in kind) else []


def _one_of(kinds: Sequence[Sequence[str]]) -> str:
    return tex.environment("spClauses", *(rf"\item it {_of_job(kind)}" for kind in kinds))


def _of_job(traits: Sequence[str]) -> str:
    has = list(filter(None, (_reworded(each, _TRAITS) for each in traits)))
    pinning = (_PINNING[each] for each in traits if each in _PINNING)
    return tex.prose(", and ".join([f"has {listed(has, len(has))}", *pinning]))
