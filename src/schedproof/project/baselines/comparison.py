"""`--baseline`: finds the guarantees of an earlier run that this one no longer gives."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec

from schedproof.inputs import BadInput, read_text
from schedproof.kernel.findings import Verdict
from schedproof.kernel.huge_ints import ON_SIZE
from schedproof.project.baselines.bound_order import is_at_most
from schedproof.project.baselines.predicate_text import as_json
from schedproof.project.baselines.scope_wording import as_worded_then
from schedproof.project.runner.results import (
    DOOMED,
    ENDS_EARLY,
    RAISERS,
    STRENGTH,
    TESTED_WIDER,
    Extent,
    Part,
    Place,
    Result,
    Verification,
    Weakening,
    ticks,
)
from schedspec.features.open_ended import ENDLESS, UNKNOWN
from schedspec.scope import Kind, Scope

MAX_BASELINE_BYTES = 32 << 20
_ORDER = (Verdict.VIOLATED, *STRENGTH)
_ANY_SIZE = ("gpus", "jobs", "needs", "durations")
"""`proved` covers all numbers for these, as long as each job fits the pool or is rejected."""
_PREMISE = re.compile("up to any other exception or endless loop|(?<=; )assuming that [^;]*")
_PLACE = re.compile(r" at \S+:\d+:\d+")
_NUMBER = re.compile(r"\d+(?:,\d{3})*")


class Guarantee(msgspec.Struct):
    """What is compared of one result in a report. Only the first three keys are required."""

    subject: str
    property: str
    verdict: Verdict
    engine: str = ""
    scope: str = ""
    worst_wait: dict[str, int | None] | None = None
    worst_wait_by: str | None = None
    wait_bound: str | None = None
    extent: Extent | None = None
    notes: list[str] = []
    warnings: list[str] | None = None
    wording: int = 0
    """That of its report."""


class _Report(msgspec.Struct):
    format: int
    results: list[Guarantee]
    wording: int = 1


def read_baseline(path: Path) -> list[Guarantee]:
    text = read_text(path, MAX_BASELINE_BYTES)
    advice = "Make one with `schedproof verify --json`."
    if not text.strip():
        raise BadInput(path, f"the baseline is empty; was it redirected onto itself? {advice}")
    try:
        report = msgspec.convert(json.loads(text), _Report)
    except json.JSONDecodeError as error:
        raise BadInput(path, f"this is not JSON: {error.msg}. {advice}", error.lineno) from None
    except (ValueError, RecursionError) as error:
        cause = "it is nested too deeply" if isinstance(error, RecursionError) else error
        raise BadInput(path, f"this is no report of verify: {cause}. {advice}") from None
    if report.format != 1:
        raise BadInput(path, f"it has format {report.format}, and this version reads format 1")
    if not report.results:
        raise BadInput(path, f"it holds no results, so nothing could fall short of it. {advice}")
    for each in report.results:
        is_first_version = each.extent and each.extent.parts is None
        each.wording = 0 if is_first_version else report.wording
    return report.results


def against_each(
    baselines: Mapping[str, Sequence[Guarantee]], outcome: Verification
) -> tuple[Weakening, ...]:
    """Where there are several, each weakening names the file of its own."""
    return tuple(
        replace(each, cause=f"{each.cause} (in {file})", places=each.places or (Place(file, 1),))
        if len(baselines) > 1
        else each
        for file, baseline in baselines.items()
        for each in weakenings(baseline, outcome)
    )


def weakenings(baseline: Sequence[Guarantee], outcome: Verification) -> tuple[Weakening, ...]:
    results = {(result.subject, result.property): result for result in outcome.results}
    subjects = {subject for subject, _ in results}
    known = {(old.subject, old.property) for old in baseline if old.verdict is Verdict.VIOLATED}
    broken = [k for k, new in results.items() if new.verdict is Verdict.VIOLATED and k not in known]
    found = []
    for old in baseline:
        new = results.get((old.subject, old.property))
        if new is None:
            places = (Place(old.subject, 1),) if old.subject in subjects else ()
            gone = f"it is no longer checked; it was {old.verdict}"
            found.append(Weakening(old.subject, old.property, gone, places))
            continue
        newly_broken = [name for subject, name in broken if subject == old.subject]
        if causes := dict.fromkeys(_causes(old, new, newly_broken)):
            found.append(Weakening(old.subject, old.property, "; ".join(causes), new.places))
    return tuple(found)


def _causes(old: Guarantee, new: Result, newly_broken: Sequence[str]) -> Iterator[str]:
    if _ORDER.index(new.verdict) < _ORDER.index(old.verdict):
        yield f"the verdict fell from {old.verdict} to {new.verdict}"
        return
    bounds = {key: wait for key, wait in (old.worst_wait or {}).items() if wait is not None}
    if old.verdict in (Verdict.VIOLATED, Verdict.UNKNOWN) and not bounds:
        return  # It promised nothing.
    yield from _longer_waits(old, bounds, new)
    if old.wait_bound and not (new.wait_bound and is_at_most(new.wait_bound, old.wait_bound)):
        yield f"the wait bound went from {old.wait_bound} to {new.wait_bound or 'none'}"
    for words in (ENDS_EARLY, DOOMED):
        if old.warnings is None or not (gap := _warning(words, new.warnings)):
            continue
        if not _warning(words, old.warnings):
            yield f"it covered whole runs, and now {gap}"
        elif newly_broken and words is ENDS_EARLY:
            yield f"runs may now end earlier, as {newly_broken[0]} is violated"
    yield from _less_fuzzed(old, new)
    is_any_size = new.verdict is Verdict.PROVED and not bounds
    if old.extent and new.extent:
        is_covered = is_any_size and _is_in_family(old.extent)
        yield from _smaller(old.extent, new.extent, _ANY_SIZE if is_covered else ())
        for word, value in {"unknown": UNKNOWN, "endless": ENDLESS}.items() if is_covered else ():
            if value in _durations(old.extent) and value not in _durations(new.extent):
                yield f'the scope no longer has the duration "{word}"'
    has_sizes = old.extent and old.extent.scope and new.extent and new.extent.scope
    is_theorem = new.extent and new.extent.conclusions
    # Induction may cover more than the model's own sizes, and says how much only in words.
    in_words = new.verdict is old.verdict and (not has_sizes or new.engine == old.engine == "prove")
    before, now = (_comparable(each) for each in (old.scope, new.scope))
    now = as_worded_then(now, before, old.wording)
    is_less = in_words and _is_less(before, now, any_change=not (has_sizes or is_theorem))
    if is_less or _has_lost_its_family(old, new):
        yield f'the scope went from "{old.scope}" to "{new.scope}"'
    elif in_words and new.engine == "prove" and old.extent and old.extent.parts is not None:
        added = [each for each in _PREMISE.findall(now) if each not in _PREMISE.findall(before)]
        yield from (f'its scope now says "{each}"' for each in added)


def _less_fuzzed(old: Guarantee, new: Result) -> Iterator[str]:
    """Random runs under `[fuzz]` are a check of their own. A proof covers all that it can ask."""
    tested = next((note for note in old.notes if note.startswith(TESTED_WIDER)), None)
    if tested is None or new.verdict is Verdict.PROVED:
        return
    before, now = Extent(scope=old.extent.fuzz if old.extent else {}), new.extent or Extent()
    if before.scope and not any(_smaller(before, Extent(scope=now.scope), ())):
        return  # The model's own scope has grown to take it in.
    if not any(note.startswith(TESTED_WIDER) for note in new.notes):
        scope = tested.removeprefix(TESTED_WIDER).partition("; ")[0]
        fate = "violated beyond the scope" if new.beyond_scope_trace else "no longer tested there"
        yield f"under [fuzz] it was tested for {scope}, and it is {fate}"
        return
    # Its other keys are those of the model's own scope, which is compared anyway.
    lesser = _lesser_keys(before.scope, now.fuzz, before.scope.keys() - _ANY_SIZE)
    yield from (f"under [fuzz], {each}" for each in lesser)


def _has_lost_its_family(old: Guarantee, new: Result) -> bool:
    """Induction held for any pool, and now only the model's own is searched.

    Where `prove` was still asked, it leaves a note, or `--deepen` has moved its verdict.
    """
    had_family = old.engine == "prove" and "any number of" in old.scope
    is_asked = new.deepest_jobs or any(note.startswith("prove: ") for note in new.notes)
    return had_family and new.verdict is Verdict.HOLDS and new.engine != "prove" and not is_asked


def _comparable(scope: str) -> str:
    """Without places in the source, and the premises on huge ints that one `print` brings."""
    for premise in ON_SIZE:
        scope = scope.replace(f"; assuming that {premise}", "")
    return _PLACE.sub("", scope)


def _warning(words: re.Pattern[str], warnings: Sequence[str]) -> str:
    """Read from the words, which is all that the reports of version 0.1.0 have."""
    return next((warning for warning in warnings if words.match(warning)), "")


def _is_in_family(extent: Extent) -> bool:
    """A proof for any size says nothing of a job that is let in and is larger than the pool."""
    if extent.settings.get("reject_oversized") or extent.settings.get("admission"):
        return True
    gpus, kinds = extent.scope.get("gpus"), extent.scope.get("kinds") or [extent.scope]
    return all(_covers(gpus, need) for kind in kinds for need in kind.get("needs") or ())


def _durations(extent: Extent) -> list[Any]:
    kinds = extent.scope.get("kinds") or [extent.scope]
    return [duration for kind in kinds for duration in kind.get("durations") or ()]


def _longer_waits(old: Guarantee, bounds: Mapping[str, int], new: Result) -> Iterator[str]:
    by = old.worst_wait_by or new.classes
    waits = {str(key): wait for key, wait in (new.worst_wait or {}).items() if by == new.classes}
    for key, bound in bounds.items():
        if key not in waits:
            yield f"the worst wait for {by} {key}, {ticks(bound)}, is no longer known"
        elif (wait := waits[key]) is None or wait > bound:
            yield f"the worst wait for {by} {key} grew from {ticks(bound)} to {ticks(wait)}"


def _with_defaults(scope: dict[str, Any]) -> dict[str, Any]:
    """A key that a pool's scope lacks came with a later version, and stood at its default."""
    if "gpus" not in scope:
        return scope
    kinds = [as_json(Kind()) | kind for kind in scope.get("kinds") or ()]
    return {**as_json(Scope(jobs=0)), **scope, "kinds": kinds}


def _smaller(old: Extent, new: Extent, covered: Sequence[str]) -> Iterator[str]:
    old = replace(old, scope=_with_defaults(old.scope))
    skipped = {*covered, "kinds"}
    if kinds := old.scope.get("kinds") or new.scope.get("kinds"):
        # Kinds take the place of the scope's own values.
        columns = [key for key in kinds[0] if key not in covered]
        skipped.update(columns)
        for kind in old.scope.get("kinds") or [old.scope]:
            others = new.scope.get("kinds") or [new.scope]
            if not any(all(_covers(o.get(k), kind.get(k)) for k in columns) for o in others):
                said = f"needs {_said(kind.get('needs'))}, durations {_said(kind.get('durations'))}"
                yield f"the scope no longer has every job of the kind with {said}"
    yield from (f"the scope's {each}" for each in _lesser_keys(old.scope, new.scope, skipped))
    for key in {**old.terms, **new.terms}:
        before, now = old.terms.get(key), new.terms.get(key)
        if not _asks_as_much(key, now, before):
            yield f"its {key} went from {_said(before)} to {_said(now)}"
    for key in {**old.settings, **new.settings}:
        before, now = old.settings.get(key), new.settings.get(key)
        if before != now:
            yield f"the machine's {key} went from {_said(before)} to {_said(now)}"
    yield from (f"it now assumes `{each}`" for each in new.premises if each not in old.premises)
    for each in old.conclusions:
        if each not in new.conclusions:
            yield f"it no longer concludes `{each}`"
    yield from _changed_parts(old, new)


def _lesser_keys(old: dict[str, Any], new: dict[str, Any], skipped: set[str]) -> Iterator[str]:
    for key, before in old.items():
        now = new.get(key)
        # More GPUs are another pool, in which jobs may never meet, and not a larger scope.
        if key not in skipped and not (now == before if key == "gpus" else _covers(now, before)):
            yield f"{key} went from {_said(before)} to {_said(now)}"


def _changed_parts(old: Extent, new: Extent) -> Iterator[str]:
    """What the text of the premises and conclusions does not show."""
    if old.parts is None:
        return
    if old.scope and new.conclusions and not old.conclusions:
        yield "a property of the model's own has taken the place of the built-in one"
    before, now = old.parts, new.parts or ()
    told = {*new.premises}.difference(old.premises) | {*old.conclusions}.difference(new.conclusions)
    needed = [(part, before) for part in now if part.is_premise]
    needed += [(part, now) for part in before if not part.is_premise]
    for part, others in needed:
        peers = [o for o in others if (o.is_premise, o.name) == (part.is_premise, part.name)]
        is_told = part.name[1:-1] in told
        if not is_told and not any(_is_within(part, other) for other in peers):
            yield _change(part, peers)


def _is_within(part: Part, other: Part) -> bool:
    is_followed = not (part.unfollowed or other.unfollowed)
    is_within = {*part.values} <= {*other.values} and {*part.sources} <= {*other.sources}
    return is_followed and is_within and not _other_members(part, other)


def _other_members(part: Part, other: Part) -> set[str]:
    """One that has come counts too, as it may override another."""
    if part.members is None or other.members is None:
        return set()
    return {name for name, _ in {*part.members} ^ {*other.members}}


def _change(part: Part, namesakes: Sequence[Part]) -> str:
    if not namesakes:
        return f"it now has {part.name}" if part.is_premise else f"it no longer has {part.name}"
    other = namesakes[0]
    if hidden := part.unfollowed or other.unfollowed:
        return f"{part.name} cannot be compared, as it reaches {', '.join(hidden)}"
    edited = {name for name, _ in {*part.sources} - {*other.sources}} & {*dict(other.sources)}
    names = sorted(edited or _other_members(part, other))
    # Monitors and the methods of a service were digested otherwise before parts had members.
    was_otherwise = other.members or part.name.startswith(RAISERS)
    if part.members is None and was_otherwise and not names:
        return f"{part.name} cannot be compared with so old a baseline; write that again"
    return f"{part.name} changed" + (f", in {', '.join(names)}" if names else "")


def _covers(now: Any, before: Any) -> bool:
    """A number is a limit, a list is a set of choices, and a switch lets more happen."""
    if now == before or before is None or before is False:
        return True
    if type(now) is int and type(before) is int:
        return now > before
    is_choice = isinstance(now, list) and isinstance(before, list)
    return is_choice and all(item in now for item in before)


def _asks_as_much(term: str, now: Any, before: Any) -> bool:
    if term == "by":
        return None in (now, before) or now == before
    if term == "yields_after":
        # The sooner a property yields, the less it asks.
        return now is None or _is_as_tight(before, now)
    return _is_as_tight(now, before)


def _is_as_tight(now: Any, before: Any) -> bool:
    """Of a property's limit, which may be given by class."""
    if isinstance(before, dict):
        limits = now if isinstance(now, dict) else dict.fromkeys(before, now)
        return all(_is_as_tight(limits.get(key), limit) for key, limit in before.items())
    return type(now) is int and type(before) is int and now <= before


def _is_less(old: str, new: str, *, any_change: bool) -> bool:
    """For what has no structure. Where only numbers differ, each is taken as a limit."""
    old, new = (text.partition("; ")[0] if " random run" in text else text for text in (old, new))
    if not old or old == new:
        return False
    if _NUMBER.split(old) != _NUMBER.split(new):
        return any_change
    before, now = ([n.replace(",", "") for n in _NUMBER.findall(text)] for text in (old, new))
    return any((len(b), b) < (len(a), a) for a, b in zip(before, now, strict=True))


def _said(value: Any) -> str:
    return "its default" if value is None else json.dumps(value, ensure_ascii=False)
