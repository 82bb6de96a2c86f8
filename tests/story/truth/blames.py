"""Checks a blamed line by editing that line alone, and reading the variables as it runs."""

import ast
import gc
import linecache
import re
import sys
from contextlib import contextmanager, suppress
from fractions import Fraction
from functools import cache
from pathlib import Path
from types import CodeType, FunctionType

import schedspec
from schedspec import Decision, Grant, Job
from schedspec.decision import view_of
from schedspec.features.failures import expire

_OUTCOME = r"`([^`]+)` is (true|false)(?:: (.+?))?"
_TEST = re.compile(rf"{_OUTCOME}(?:, where (.+?))?\.(?: Its last comparison: {_OUTCOME}\.)?")
_ENTRY = r"(.+?)(?: \(key (.+?)\))?"
_ORDERING = re.compile(
    rf"`([^`]+)` puts {_ENTRY} before {_ENTRY}\."
    r"( The keys tie\.)?(?: They tie on (.+), so (.+) against (.+) decides\.)?"
    r"(?: The other way round, (\w+) is chosen\.)?"
)
_SIGN = r" (?:[<>=!]=|[<>]|is not|is|not in|in) "


def check_blames(trace, story):
    for blame in story.blames:
        tick, job = trace.ticks[blame.tick - 1], trace.ids[blame.job]
        run = _Rerun(trace, tick, blame)
        check = _is_ordering_true if blame.kind == "is put behind" else _is_test_true
        assert (
            blame.job == story.victims[0]
            and tick in (trace.loop or trace.ticks)
            and linecache.getline(run.file, blame.line).strip() == blame.source
            and job in tick.waiting
            and job not in run.chosen()
            and check(run, blame, job)
        ), f"not true: {blame}"


def _is_test_true(run, blame, job):
    code, outcome, values, where, last, last_outcome, last_values = _TEST.fullmatch(
        blame.text
    ).groups()
    names = re.findall(r"`([^`]+)` is (\w+)", where or "")
    visits, inner = [], []

    def look(value, scope):
        is_it = str(bool(value)).lower() == outcome and run.operands(code, scope) == _split(values)
        visits.append(is_it and all(run.spelled(eval(e, scope)) == name for e, name in names))
        return value

    def look_inside(value, scope):
        inner.append((str(bool(value)).lower(), run.operands(last, scope)))
        return value

    run.chosen(code, look)
    if last:
        for file, line in run.lines_with(last):
            run.chosen(last, look_inside, file, line)
        if (last_outcome, _split(last_values)) not in inner:
            return False

    def is_decisive(visit):
        count, met = iter(range(10**6)), []
        if blame.kind == "is passed over":
            return job in run.chosen(code, lambda value, _: bool(value) ^ (next(count) == visit))
        for first in (10**6, visit):
            count = iter(range(10**6))
            turned = lambda v, _: outcome == "false" if next(count) >= first else v  # noqa: B023, E731
            met.append(run.lines_at(job, code, turned))
        return bool(met[1] - met[0])

    return any(is_decisive(visit) for visit, is_it in enumerate(visits) if is_it)


def _split(values):
    return re.split(_SIGN, values) if values else []


def _is_ordering_true(run, blame, job):
    code, first, first_key, second, second_key, tie, shared, one, other, named = (
        _ORDERING.fullmatch(blame.text).groups()
    )
    call = ast.parse(code, mode="eval").body
    key = next((ast.unparse(k.value) for k in call.keywords if k.arg == "key"), "lambda x: x")
    claimed = [first_key or first, second_key or second]

    def swapped(value, scope):
        """Of a sort, or of a choice from a collection that is still there."""
        is_sort = isinstance(value, list)
        pool = value if is_sort else eval(ast.unparse(call.args[0]), scope)
        items = [*value] if is_sort else [value, *(item for item in pool if item is not value)]
        spelled = list(map(run.spelled, items))
        if first not in spelled or second not in spelled[spelled.index(first) + 1 :]:
            return value
        ahead, behind = spelled.index(first), spelled.index(second)
        keys = [eval(key, scope)(items[n]) for n in (ahead, behind)]
        parts = list(zip(*keys, strict=False)) if isinstance(keys[0], tuple) else []
        same = next((n for n, (a, b) in enumerate(parts) if a != b), 0)
        said = [run.spelled(keys[0][:same])[1:-1], *map(run.spelled, parts[same])] if same else []
        if (
            list(map(run.spelled, keys)) != claimed
            or bool(tie) != (keys[0] == keys[1])
            or said != ([shared, one, other] if shared else [])
        ):
            return value
        items.insert(ahead, items.pop(behind))
        if "heappop" in code:
            pool[:] = sorted(items[1:])
        return items if is_sort else items[0]

    return named in (None, blame.job) and job in run.chosen(code, swapped)


class _Rerun:
    def __init__(self, trace, tick, blame):
        self._policy, self._memory, self._line = trace.policy, tick.before.memory, blame.line
        self._view = view_of(expire(tick.before, trace.rules), trace.rules)
        self._names = {number: name for name, number in trace.ids.items()}
        root = Path(schedspec.__file__).parents[1] if blame.file.startswith("schedspec/") else ""
        self.file = str(Path(root, blame.file).absolute())
        self._lines = set()
        self._traced(lambda frame: self._lines.add((frame.f_code, frame.f_lineno)), self.chosen)

    def _traced(self, note, call):
        def on_line(frame, event, argument):
            note(frame)
            return on_line

        previous = sys.gettrace()
        sys.settrace(on_line)
        try:
            call()
        finally:
            sys.settrace(previous)

    def chosen(self, code=None, spy=None, file=None, line=None):
        """With `spy(value, variables)` in place of `code` on the blamed line."""
        if code:
            file, line = file or self.file, line or self._line
            ran = [each for each, _ in self._lines if each.co_filename == file]
            with _edited(ran, file, line, code, spy), suppress(ArithmeticError, LookupError):
                return self.chosen()
            return set()
        answer = self._policy(
            self._view, **{"memory": self._memory} if self._memory is not None else {}
        )
        run = answer.run if isinstance(answer, Decision) else answer
        return {
            each.job.id if isinstance(each, Grant) else each.id
            for each in run
            if not isinstance(each, Grant) or each.gpus >= each.job.need
        }

    def lines_with(self, code):
        places = {(each.co_filename, line) for each, line in self._lines if line}
        return [place for place in places if code in linecache.getline(*place)]

    def lines_at(self, job, code, spy):
        """Those that run while a variable holds `job`."""
        lines = set()

        def note(frame):
            if any(type(each) is Job and each.id == job for each in frame.f_locals.values()):
                lines.add((frame.f_code.co_filename, frame.f_lineno))

        self._traced(note, lambda: self.chosen(code, spy))
        return lines

    def operands(self, code, scope):
        node = ast.parse(code, mode="eval").body
        parts = [node.left, *node.comparators] if isinstance(node, ast.Compare) else []
        values = [eval(ast.unparse(part), scope) for part in parts[:2]]
        for sign, part in zip(getattr(node, "ops", ()), parts[2:], strict=False):
            link = ast.Compare(ast.Name("a"), [sign], [ast.Name("b")])
            if not eval(ast.unparse(link), dict(zip("ab", values[-2:], strict=True))):
                break
            values.append(eval(ast.unparse(part), scope))
        return list(map(self.spelled, values))

    def spelled(self, value):
        if isinstance(value, tuple | list):
            inside = ", ".join([*map(self.spelled, value[:6]), *["..."] * (len(value) > 6)])
            return f"({inside})" if isinstance(value, tuple) else f"[{inside}]"
        if isinstance(value, Job):
            return self._names[value.id]
        return str(value) if isinstance(value, Fraction) else getattr(value, "name", repr(value))


@contextmanager
def _edited(codes, file, line, code, spy):
    def call(value):
        frame = sys._getframe(1)
        return spy(value, {**frame.f_globals, **frame.f_locals})

    edited = _compiled(file, "".join(linecache.getlines(file)), line, code)
    functions = [
        f
        for f in _functions(frozenset((id(each), each) for each in codes))
        if "<locals>" not in f.__qualname__
    ]
    originals = [function.__code__ for function in functions]
    for function, old in zip(functions, originals, strict=True):
        function.__globals__["_spy_"] = call
        if old.co_name != "<lambda>":
            function.__code__ = edited[old.co_name, old.co_firstlineno]
    try:
        yield
    finally:
        for function, old in zip(functions, originals, strict=True):
            function.__globals__.pop("_spy_", None)
            function.__code__ = old


@cache
def _functions(codes):
    """They come with their ids, since a module that is loaded again has equal code."""
    gc.unfreeze()  # An earlier test may have run the command in this process.
    referrers = gc.get_referrers(*(code for _, code in codes))
    return [each for each in referrers if isinstance(each, FunctionType)]


@cache
def _compiled(file, source, line, code):
    wanted = ast.dump(ast.parse(code, mode="eval").body)

    class Spying(ast.NodeTransformer):
        def visit(self, node):
            if isinstance(node, ast.expr) and node.lineno == line and ast.dump(node) == wanted:
                return ast.copy_location(ast.Call(ast.Name("_spy_", ast.Load()), [node], []), node)
            return self.generic_visit(node)

    tree = ast.fix_missing_locations(Spying().visit(ast.parse(source)))
    codes = [compile(tree, file, "exec")]
    for each in codes:
        codes += [constant for constant in each.co_consts if isinstance(constant, CodeType)]
    return {(each.co_name, each.co_firstlineno): each for each in codes}
