"""What `check` and `verify` return."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from schedproof.api.trace import Trace
from schedproof.explain.failures import account, headline
from schedproof.explain.story.narrator import printed
from schedproof.explain.terminal import Terminal
from schedproof.explain.verdict_table import summary, text_report
from schedproof.inputs import nearest, shown
from schedproof.kernel.findings import Verdict
from schedproof.project.runner import results
from schedproof.project.runner.results import Status, Verification
from schedproof.project.traces import itf
from schedspec import Machine

_MOST_NAMED = 3


@dataclass(frozen=True, kw_only=True, repr=False)
class Result:
    """The verdict on one property of one subject. It is true if it is `ok`."""

    __module__ = "schedproof"

    subject: str
    property: str
    verdict: Verdict
    expected: Verdict
    ok: bool
    """The verdict is as expected, or stronger."""
    scope: str
    """What the verdict covers, in words."""
    engine: str
    states: int | None
    """How many `explore` visited."""
    worst_wait: dict[int, int | None] | None
    """In ticks, for each class of job. None for a class is no bound.

    It is for the sizes that were searched, even where the verdict is `proved`.
    """
    wait_bound: str | None
    """If proved: a bound on every wait, in Q live jobs, the longest duration D and the pool G."""
    reason: str
    """For `unknown`, why. For `violated`, what went wrong."""
    notes: tuple[str, ...]
    warnings: tuple[str, ...]
    trace: Trace | None = field(compare=False)
    """None unless violated."""
    _found: results.Result = field(compare=False)

    @cached_property
    def story(self) -> str | None:
        """The counterexample in words, with its timeline. None unless violated."""
        if self.verdict is not Verdict.VIOLATED:
            return None
        return printed(self._found.story, Terminal()) if self._found.story else self.reason

    def __bool__(self) -> bool:
        return self.ok

    def __str__(self) -> str:
        return account(self._found)

    def __repr__(self) -> str:
        return f"<Result {self.subject}: {headline(self._found)} ({self.scope})>"

    def _repr_html_(self) -> str:
        return _html(Verification(results=(self._found,)), is_whole=False)


class Report:
    """The results of one call, in order. It is true if it is `ok`.

    `report["no-starvation"]` is the result of a property. Where several subjects have it, name one:
    `report["models/fcfs.toml", "no-starvation"]`.
    """

    __module__ = "schedproof"

    def __init__(self, found: Verification, machine: Machine[Any, Any] | None = None) -> None:
        self._found = found
        self._results = tuple(_public(result, machine) for result in found.results)

    @property
    def ok(self) -> bool:
        """What exit status 0 means: every verdict is as expected."""
        return self._found.status() is Status.AS_EXPECTED

    @property
    def notices(self) -> tuple[str, ...]:
        """About the run and not about a result, such as a file that was left out."""
        return self._found.notices

    def __getitem__(self, key: str | tuple[str | Path, str]) -> Result:
        found = self._matching(key)
        if len(found) == 1:
            return found[0]
        name = key if isinstance(key, str) else key[1]
        if subjects := list(dict.fromkeys(result.subject for result in found)):
            raise KeyError(
                f"'{name}' has {len(found)} results, of {_some(subjects)}. "
                f"Name the subject, as in report['{subjects[0]}', '{name}']."
            )
        among = self._results if isinstance(key, str) else self._of(key[0])
        if not among:
            hint = nearest(str(key[0]), (result.subject for result in self))
            raise KeyError(f"'{key[0]}' was not checked. {hint}")
        raise KeyError(f"'{name}' was not checked. {nearest(name, (r.property for r in among))}")

    def __contains__(self, key: str | tuple[str | Path, str]) -> bool:
        return bool(self._matching(key))

    def __iter__(self) -> Iterator[Result]:
        return iter(self._results)

    def __len__(self) -> int:
        return len(self._results)

    def __bool__(self) -> bool:
        """Or else `assert check(...)` could never fail."""
        return self.ok

    def __str__(self) -> str:
        terminal = Terminal()
        notices = (line for text in self.notices for line in terminal.lines(f"note: {text}"))
        table = text_report(self._found, terminal, verbose=False)
        return "\n".join([*table, *notices, "", *summary(self._found, terminal, None)])

    def __repr__(self) -> str:
        counts = Counter(result.verdict for result in self)
        parts = [
            ", ".join(f"{counts[verdict]} {verdict}" for verdict in Verdict if counts[verdict])
        ]
        missed = [headline(result._found) for result in self if not result.ok]
        missed += [f"weaker than the baseline: {each}" for each in self._found.weakenings or ()]
        parts += [_some(missed, "; ")] if missed else []
        return f"<Report {'OK' if self.ok else 'FAILED'}: {'; '.join(parts)}>"

    def _repr_html_(self) -> str:
        return _html(self._found, is_whole=True)

    def _matching(self, key: object) -> list[Result]:
        match key:
            case str():
                return [result for result in self if result.property == key]
            case (str() | Path() as subject, str(name)):
                return [result for result in self._of(subject) if result.property == name]
        raise TypeError(f"a report takes a property, or a subject and a property, not {key!r:.60}")

    def _of(self, subject: str | Path) -> tuple[Result, ...]:
        return tuple(each for each in self if each.subject in (subject, shown(Path(subject))))


def _public(found: results.Result, machine: Machine[Any, Any] | None) -> Result:
    trace = None
    if found.verdict is Verdict.VIOLATED:
        # Now, for a later run may write over the file.
        path = Path(found.trace).absolute() if found.trace else None
        document = itf.load(path) if path else found.document
        trace = Trace(document, path, machine) if document else None
    return Result(
        subject=found.subject,
        property=found.property,
        verdict=found.verdict,
        expected=found.expected,
        ok=found.status() is Status.AS_EXPECTED,
        scope=found.scope,
        engine=found.engine,
        states=found.states,
        worst_wait=None if found.worst_wait is None else dict(sorted(found.worst_wait.items())),
        wait_bound=found.wait_bound,
        reason=found.reason,
        notes=found.notes,
        warnings=found.warnings,
        trace=trace,
        _found=found,
    )


def _some(texts: list[str], separator: str = ", ") -> str:
    more = len(texts) - _MOST_NAMED
    return separator.join(texts[:_MOST_NAMED]) + f" and {more} more" * (more > 0)


def _html(found: Verification, *, is_whole: bool) -> str:
    from schedproof.explain.html.notebook import cell_output

    return cell_output(found, is_whole=is_whole)
