"""What `verify --coverage` lists: the lines and branches that no search reached."""

import linecache
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

import schedspec
from schedproof.explain.terminal import Terminal
from schedproof.inputs import shown
from schedproof.kernel.python.points import Outline, Point, outline_of
from schedproof.project.runner.results import Coverage
from schedspec.words import counted

_REFERENCE = Path(schedspec.__file__).resolve().parent
_MOST_NAMED = 5


class Tally(NamedTuple):
    reached: int
    total: int


@dataclass(frozen=True)
class _File:
    path: str
    outline: Outline
    missed: tuple[Point, ...]

    @property
    def is_reference(self) -> bool:
        return Path(self.path).is_relative_to(_REFERENCE)

    @property
    def statements(self) -> Tally:
        total = len(self.outline.statements)
        return Tally(total - sum(point.outcome is None for point in self.missed), total)

    @property
    def branches(self) -> Tally:
        total = 2 * len(self.outline.tests)
        return Tally(total - sum(point.outcome is not None for point in self.missed), total)

    @property
    def is_untouched(self) -> bool:
        return not (self.statements.reached or self.branches.reached)

    def function_of(self, point: Point) -> str:
        return self.outline.functions[point.line, point.column]


def coverage_json(coverage: Coverage) -> dict[str, Any]:
    return {
        "searched": coverage.searched,
        "cut_short": coverage.cut_short,
        "not_searched": coverage.unsearched,
        "files": [_entry(file) for file in _files(coverage)],
    }


def coverage_text(coverage: Coverage, terminal: Terminal, *, verbose: bool) -> Iterator[str]:
    files = _files(coverage)
    models = counted(len(coverage.searched), "model")
    yield from terminal.lines(f"What no search reached, in {models}", style="bold")
    for file in (file for file in files if not file.is_reference):
        yield from _listed(file, terminal)
    if reference := [file for file in files if file.is_reference]:
        yield from terminal.indented(f"schedspec: {_tallies(reference)}")
        for file in (file for file in reference if file.missed):
            if verbose:
                yield from _listed(file, terminal)
            elif not file.is_untouched:
                yield from terminal.indented(f"{_name(file)}: {_in_brief(file)}", by=4)
        if not verbose and (untouched := [_name(f) for f in reference if f.is_untouched]):
            yield from terminal.indented(f"all of {', '.join(untouched)}", by=4)
    for subjects, said in (
        (coverage.cut_short, "the search stopped early, so the scope may allow more, in"),
        (coverage.unsearched, "only explore is measured, and it did not run for"),
    ):
        if subjects:
            named = subjects if verbose else subjects[:_MOST_NAMED]
            more = f" and {len(subjects) - len(named)} more" * (len(named) < len(subjects))
            yield from terminal.indented(f"note: {said} {', '.join(named)}{more}")


def _files(coverage: Coverage) -> list[_File]:
    """All of schedspec counts if a model ran any of it, and a user's file if it was loaded."""
    paths = set(coverage.files)
    if any(Path(path).is_relative_to(_REFERENCE) for path in paths):
        paths |= set(map(str, _REFERENCE.rglob("*.py")))
    files = []
    for path in sorted(paths):
        outline = outline_of(path)
        missed = sorted(set(outline.points(path)) - coverage.reached, key=_in_order)
        if outline.functions:
            files.append(_File(path, outline, tuple(missed)))
    return files


def _in_order(point: Point) -> tuple[int, int, int]:
    return point.line, point.column, (None, True, False).index(point.outcome)


def _entry(file: _File) -> dict[str, Any]:
    def place(point: Point) -> dict[str, Any]:
        return {"line": point.line, "column": point.column + 1, "function": file.function_of(point)}

    tests = file.outline.tests
    return {
        "file": shown(Path(file.path)),
        "in_schedspec": file.is_reference,
        "statements": file.statements._asdict(),
        "branches": file.branches._asdict(),
        "unreached_statements": [place(each) for each in file.missed if each.outcome is None],
        "unreached_branches": [
            place(each) | {"test": tests[each.line, each.column].text, "never": each.outcome}
            for each in file.missed
            if each.outcome is not None
        ],
    }


def _name(file: _File) -> str:
    return Path(file.path).relative_to(_REFERENCE).as_posix()


def _tallies(files: Sequence[_File]) -> str:
    statements = Tally(*map(sum, zip(*(file.statements for file in files), strict=True)))
    branches = Tally(*map(sum, zip(*(file.branches for file in files), strict=True)))
    return (
        f"reached {statements.reached:,} of {counted(statements.total, 'statement')} "
        f"and {branches.reached:,} of {branches.total:,} branches"
    )


def _listed(file: _File, terminal: Terminal) -> Iterator[str]:
    yield from terminal.indented(f"{shown(Path(file.path))}: {_tallies([file])}")
    for lines, said in _gaps(file):
        yield from terminal.indented(f"line{'s' * ('-' in lines)} {lines}: {said}", by=4)


def _in_brief(file: _File) -> str:
    """The lines on which anything was missed."""
    missed = {point.line for point in file.missed}
    lines = sorted({line for line, _ in file.outline.functions})
    runs = [list(run) for is_missed, run in groupby(lines, missed.__contains__) if is_missed]
    return f"line{'s' * (len(missed) > 1)} {', '.join(_range(run[0], run[-1]) for run in runs)}"


def _range(first: int, last: int) -> str:
    return f"{first}-{last}" if last > first else str(first)


def _gaps(file: _File) -> Iterator[tuple[str, str]]:
    """Statements that follow each other make one gap, with the tests inside them."""
    outline, missed = file.outline, set(file.missed)

    def is_never_run(point: Point) -> bool:
        sides = (point._replace(outcome=side) for side in (True, False))
        return point in missed and (point.outcome is None or missed.issuperset(sides))

    points = sorted(outline.points(file.path), key=_in_order)
    for function, own in groupby(points, file.function_of):
        runs = [(never, list(run)) for never, run in groupby(own, is_never_run)]
        for never, run in runs:
            first, last = run[0], run[-1]
            if not never:
                for point in (point for point in run if point in missed):
                    test = outline.tests[point.line, point.column].text
                    yield str(point.line), f"`{test}` is never {str(point.outcome).lower()}"
                continue
            lines = _range(first.line, last.line)
            if len(runs) == 1:
                yield lines, f"{function} is never called"
            elif first.outcome is None:
                yield lines, f"never runs: {linecache.getline(file.path, first.line).strip()}"
            else:
                yield lines, f"`{outline.tests[first.line, first.column].text}` has no outcome"
