"""Where a policy reads how long a job really takes, which no real scheduler could know.

Source that names neither field costs nothing. Otherwise the reads are found by watching the fields
themselves, in CPython's searches and in a sample of runs, and by looking through the compiled step.
"""

import ast
import inspect
import linecache
import re
import sys
import traceback
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from functools import partial
from itertools import islice
from random import Random
from types import CodeType, FrameType, FunctionType
from typing import Any

from schedproof.kernel.cpython.failure import MachineFault, is_library, place
from schedproof.kernel.cpython.hidden_inputs import HiddenInputScan
from schedproof.kernel.cpython.random_runs import random_event, steps_along
from schedproof.kernel.cpython.stepper import Stepper
from schedproof.kernel.cpython.watchers import watching_steps
from schedproof.kernel.ir import Let, Op, Unsupported, walk
from schedproof.kernel.ir.records import field_names
from schedproof.kernel.python import lower
from schedproof.kernel.python.hints import event_type, state_type
from schedproof.kernel.python.source import within
from schedproof.kernel.python.unreached import tolerating_unreached_code
from schedproof.project.suite.assembly import Assembly
from schedproof.project.suite.stateful import keeper_in
from schedspec import Job
from schedspec.words import listed

LOOKING = "looking for reads of true durations"
UNKNOWABLE = ("duration", "remaining")
_NAMED = re.compile(rf"""['"](?:\w+\.)*({"|".join(UNKNOWABLE)})['"]""")
_RUNS, _EVENTS = 12, 30
_Site = tuple[str, int, str]
"""A file, a line and a field."""


class Foresight:
    def __init__(self, assembly: Assembly) -> None:
        self._assembly, self._reads = assembly, set[_Site]()
        keeper = keeper_in(assembly.policy)
        scan = HiddenInputScan(keeper.code if keeper else assembly.policy)
        functions = [value for _, value in scan.named if type(value) is FunctionType]
        codes = {code for each in functions for code in within(each.__code__)}
        codes = {code for code in codes if not _is_foreign(code, scan)}
        self._files = {code.co_filename for code in codes}
        # A generator may run after the call that made it, so its frame alone is the policy's.
        entries = map(_code_of, keeper.entries if keeper else [assembly.policy])
        own = [code for entry in entries if entry for code in within(entry)]
        own += [code for code in codes if code.co_flags & inspect.CO_GENERATOR]
        self._own = set(map(_key, own))
        self._source = _Mentions(codes)
        settings = repr([entry.value for entry in assembly.model.params])
        self.is_suspect = self._source.names_a_field or bool(_NAMED.search(settings))

    def watching(self) -> AbstractContextManager[None]:
        return watching_steps(self._spying) if self.is_suspect else nullcontext()

    def note(self) -> str:
        """Empty if no read is found."""
        self._sample()
        if not self._source.sites <= self._reads:
            with suppress(Unsupported):
                self._reads.update(self._in_compiled_step())
        if not self._reads:
            return ""
        fields = listed([f"`{name}`" for name in sorted({name for *_, name in self._reads})])
        places = [place(*at) for at in sorted({(file, line) for file, line, _ in self._reads})]
        return (
            f"the policy reads a job's true {fields} at {listed(places)}, "
            "which no real scheduler could know; a real one has `estimate` and "
            "`estimated_remaining`"
        )

    def _sample(self) -> None:
        machine, random = self._assembly.machine, Random(0)
        with suppress(MachineFault), Stepper(machine) as stepper, self._spying():
            for _ in range(_RUNS):
                ticks = random.uniform(0.2, 0.7)
                events = (random_event(machine, random, ticks) for _ in range(_EVENTS))
                if any(step and step.hung for *_, step in steps_along(stepper, events)):
                    return

    def _in_compiled_step(self) -> Iterator[_Site]:
        """Code that the model's settings switch off is not there."""
        twins = self._assembly.twins
        machine = twins.to_search if twins else self._assembly.machine
        state = state_type(machine)
        with tolerating_unreached_code(machine):
            program = lower(machine.step, [state, event_type(machine)], state)
        for let in walk([program.body]):
            if isinstance(let, Let) and let.op is Op.FIELD and (at := let.where):
                cls = getattr(let.args[0].type, "cls", object)
                name = field_names(cls)[let.index] if issubclass(cls, Job) else ""
                if self._source.reads(at.file, at.line, at.column - 1, name):
                    yield at.file, at.line, name

    @contextmanager
    def _spying(self) -> Iterator[None]:
        slots = {name: inspect.getattr_static(Job, name) for name in UNKNOWABLE}
        inherited = slots.keys() - vars(Job)

        def spy(name: str) -> property:
            def read(job: Job) -> Any:
                left = slots["remaining"].__get__(job)
                if not (type(left) is int and left <= 0):  # anybody knows how long it took
                    self._note_read(name, sys._getframe(1))
                return slots[name].__get__(job)

            return property(read, slots[name].__set__)

        try:
            for name in slots:
                setattr(Job, name, spy(name))
            yield
        finally:
            for name, slot in slots.items():
                delattr(Job, name) if name in inherited else setattr(Job, name, slot)

    def _note_read(self, name: str, reader: FrameType) -> None:
        if reader.f_code.co_filename not in self._files and not self._source.quoted:
            return  # Most reads are the reference machine's, and to walk the stack is slow.
        frames = (frame for frame, _ in traceback.walk_stack(reader))
        nearest = next((f for f in frames if f.f_code.co_filename in self._files), None)
        if nearest is None:
            return
        site = nearest.f_code.co_filename, nearest.f_lineno, name
        if site in self._reads:
            return
        # A library that reads a field is copying the job, unless the line asks for it by name.
        if not (self._is_of_use(reader) if nearest is reader else site in self._source.quoted):
            return
        if any(_key(frame.f_code) in self._own for frame, _ in traceback.walk_stack(nearest)):
            self._reads.add(site)

    def _is_of_use(self, frame: FrameType) -> bool:
        _, line, _, column = next(islice(frame.f_code.co_positions(), frame.f_lasti // 2, None))
        return (frame.f_code.co_filename, line, column) not in self._source.excused


class _Mentions:
    """Where the policy's source names one of the fields, of whatever object."""

    def __init__(self, codes: set[CodeType]) -> None:
        self.sites: set[_Site] = set()
        self.quoted: set[_Site] = set()
        """The lines of each expression that has the name as a string or in a pattern."""
        self.excused: set[tuple[str, int | None, int | None]] = set()
        """The end of each read that tells the policy nothing."""
        self._starts: set[tuple[str, int, int, str]] = set()
        self.names_a_field = False
        for file in {code.co_filename for code in codes}:
            text = "".join(linecache.getlines(file))
            self.names_a_field |= bool(_NAMED.search(text))
            own = (code for code in codes if code.co_filename == file and _has_a_name(code))
            if lines := {line for code in own for *_, line in code.co_lines() if line}:
                self.names_a_field = True
                with suppress(SyntaxError):
                    self._visit(ast.parse(text), None, file, lines)

    def reads(self, file: str, line: int, column: int, name: str) -> bool:
        return (file, line, column, name) in self._starts or (file, line, name) in self.quoted

    def _visit(
        self, node: ast.AST, outer: ast.expr | ast.pattern | None, file: str, lines: set[int]
    ) -> None:
        if isinstance(node, ast.expr | ast.pattern):
            outer = outer or node
        self.excused |= {(file, each.end_lineno, each.end_col_offset) for each in _harmless(node)}
        match node:
            case ast.Attribute(_, name, ast.Load()) if name in UNKNOWABLE and node.lineno in lines:
                if (file, node.end_lineno, node.end_col_offset) not in self.excused:
                    self.sites.add((file, node.lineno, name))
                    self._starts.add((file, node.lineno, node.col_offset, name))
            case ast.Constant() | ast.MatchClass() if outer and outer.lineno in lines:
                names = node.kwd_attrs if isinstance(node, ast.MatchClass) else [node.value]
                span = range(outer.lineno, (outer.end_lineno or 0) + 1)
                for name in (name for name in UNKNOWABLE if name in names):
                    self.sites.add((file, node.lineno, name))
                    self.quoted |= {(file, line, name) for line in span}
        for child in ast.iter_child_nodes(node):
            self._visit(child, outer, file, lines)


def _harmless(node: ast.AST) -> list[ast.expr]:
    """A field that is copied to the same field of a job, and the time that a job has run."""
    match node:
        case ast.Call(ast.Name("Job" | "replace") | ast.Attribute(_, "Job" | "replace")):
            return [k.value for k in node.keywords if getattr(k.value, "attr", "") == k.arg]
        case ast.BinOp(
            ast.Attribute(job, "duration") as left, ast.Sub(), ast.Attribute(same, "remaining")
        ) if ast.dump(job) == ast.dump(same):
            return [left, node.right]
    return []


def _has_a_name(code: CodeType) -> bool:
    constants = (c for each in code.co_consts for c in (each if type(each) is tuple else [each]))
    return any(type(name) is str and name in UNKNOWABLE for name in (*code.co_names, *constants))


def _is_foreign(code: CodeType, scan: HiddenInputScan) -> bool:
    """The policy itself may be in an installed package."""
    file = code.co_filename
    is_its_package = any(f"/{package}/" in file for package in scan.packages - {"schedproof", ""})
    return file == "<string>" or (is_library(file) and not is_its_package)


def _code_of(entry: Any) -> CodeType | None:
    while isinstance(entry, partial):
        entry = entry.func
    forms = (entry, inspect.unwrap(entry), type(entry).__call__)
    return next((each.__code__ for each in forms if hasattr(each, "__code__")), None)


def _key(code: CodeType) -> object:
    """The same for a function's guarded code."""
    return code.co_filename, code.co_firstlineno, code.co_name
