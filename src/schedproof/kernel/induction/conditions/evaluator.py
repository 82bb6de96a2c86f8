"""Runs the IR once on terms, down both sides of every branch.

A failure leaves no mark on the values that follow it, which keeps them small. They are right on
every run that does not fail, and that no run fails is always among the things to be shown.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple, TypeAlias

from schedproof.kernel import ir
from schedproof.kernel.huge_ints import FEW_REPEATS
from schedproof.kernel.induction.conditions.operations import ANY_LENGTH, result_of
from schedproof.kernel.induction.conditions.steps import Exit, Failure, Step
from schedproof.kernel.ir import Atom, Unsupported
from schedproof.kernel.ir.leaves import width
from schedproof.kernel.logic import lists, values
from schedproof.kernel.logic import terms as t
from schedproof.kernel.logic.solver import check_time
from schedproof.kernel.logic.terms import FALSE, TRUE, Term

LoopRule: TypeAlias = Callable[["Evaluator", ir.Loop, Term], list[Exit] | None]
"""The exits of a loop that is reached under a condition, or None if the rule does not fit it."""


class Lap(NamedTuple):
    """One run of a loop's body."""

    leaves: list[Exit]
    carried: tuple[Term, ...] | None
    """What the next lap starts with, if the body can get there."""
    steps: list[Step]
    reads: list[tuple[Term, Term]]
    """Each list that it indexes, and where."""

    @property
    def goes_on(self) -> Term:
        return FALSE if self.carried is None else t.not_(taken(self.leaves))


def taken(exits: Sequence[Exit]) -> Term:
    return t.or_(*(each.condition for each in exits))


def provided(condition: Term, exits: Sequence[Exit]) -> list[Exit]:
    guarded = (each._replace(condition=t.and_(condition, each.condition)) for each in exits)
    return [each for each in guarded if each.condition != FALSE]


def one_of(exits: Sequence[Exit]) -> list[Exit]:
    """Where one of the exits is sure to be taken, the last needs no condition."""
    return [*exits[:-1], *(last._replace(condition=TRUE) for last in exits[-1:])]


class Evaluator:
    """For lists of any length. `unrolling` has the one for bounded lists."""

    choose: Callable[[Term, Term, Term], Term] = staticmethod(lists.choose)
    conjoin: Callable[[Term, Term], Term] = staticmethod(t.and_)

    def __init__(self, symbols: values.Symbols, rules: Sequence[LoopRule], deadline: float) -> None:
        self.symbols = symbols
        self.steps: list[Step] = []
        self.variables: dict[ir.Var, Term] = {}
        self._rules, self._deadline = rules, deadline
        self._reads: list[tuple[Term, Term]] = []
        self._visits: dict[tuple[Term, Term], Term] = {}
        self._is_comparing = False

    def call(self, program: ir.Program, args: Sequence[Term], reached: Term = TRUE) -> Term:
        self.variables.update(zip(program.params, args, strict=True))
        _, goes_on = self.run([program.body], reached)
        result = self.value(program.result) if goes_on else t.VOID
        return values.filled(program.result.type, result)

    def value(self, atom: Atom) -> Term:
        if isinstance(atom, ir.Const):
            return values.of_constant(atom)
        # The front end drops the definition of a variable that takes no space.
        is_dropped = atom not in self.variables and not width(atom.type)
        return values.arbitrary(atom.type) if is_dropped else self.variables[atom]

    def visited(self, loop: ir.Loop) -> Term | None:
        """The list of which the loop visits every item, if there is one."""
        if loop.over is None or loop.count is None:
            return None
        over = self.value(loop.over)
        return over if lists.length(over) == self.value(loop.count) else None

    def counts(self, stop: ir.Raise | ir.GiveUp) -> bool:
        """Whether it is among the things to be shown that this is not reached."""
        return True

    def fail(self, condition: Term, stop: ir.Raise | ir.GiveUp) -> None:
        if isinstance(stop, ir.GiveUp) and stop.premise == FEW_REPEATS:
            return  # What follows is right for each count below that, and `vouched` states it.
        if condition != FALSE and (self._is_comparing or self.counts(stop)):
            self.steps.append(Failure(condition, stop))

    def caught(
        self, label: ir.Label, exits: Sequence[Exit]
    ) -> tuple[list[Exit], tuple[Term, ...] | None]:
        """The exits that go further out, and the arguments with which the others reach `label`."""
        own: list[Exit] = []
        others = []
        for each in exits:
            if each.label is label:
                own.append(each)
            else:
                others += provided(t.not_(taken(own)), [each])
        if not own:
            return others, None
        args = own[-1].args
        for each in reversed(own[:-1]):
            pairs = zip(each.args, args, strict=True)
            args = tuple(self.choose(each.condition, *pair) for pair in pairs)
        return others, args

    @contextmanager
    def aside(self) -> Iterator[list[Step]]:
        """Collect steps in a list of their own."""
        outer, self.steps = self.steps, []
        try:
            yield self.steps
        finally:
            self.steps = outer

    def lap(
        self,
        loop: ir.Loop,
        index: Term,
        carried: Sequence[Term],
        reached: Term,
        item: Term | None = None,
    ) -> Lap:
        """`item` stands in for the item of `loop.over` at `index`."""
        outer = dict(self.variables)
        self._enter(loop, index, carried)
        if item is not None and loop.over is not None:
            self._visits[self.value(loop.over), index] = item
        start = len(self._reads)
        with self.aside() as steps:
            exits, _ = self.run(loop.body, reached)
        self.variables = outer
        return Lap(*self.caught(loop.label, exits), steps, self._reads[start:])

    def finish(self, loop: ir.Loop, index: Term, carried: Sequence[Term], at: Term) -> list[Exit]:
        self._enter(loop, index, carried)
        return self.run(loop.done, at)[0]

    def _enter(self, loop: ir.Loop, index: Term, carried: Sequence[Term]) -> None:
        self.variables[loop.index] = index
        self.variables.update(zip(loop.label.params, carried, strict=True))

    def run(self, statements: Sequence[ir.Statement], reached: Term) -> tuple[list[Exit], bool]:
        """The exits, and whether the statements can also run off their end."""
        check_time(self._deadline)
        exits: list[Exit] = []
        for statement in statements:
            new, goes_on = self._statement(statement, reached)
            exits += new
            if not goes_on:
                return one_of(exits), False
            if new:
                reached = self.conjoin(reached, t.not_(taken(new)))
        return exits, True

    def _statement(self, statement: ir.Statement, reached: Term) -> tuple[list[Exit], bool]:
        match statement:
            case ir.Let():
                self.variables[statement.target] = self._let(statement, reached)
            case ir.Sort():
                self.variables[statement.target] = self._sort(statement, reached)
            case ir.If():
                return self._branch(statement, reached)
            case ir.Jump():
                return [Exit(TRUE, statement.label, tuple(map(self.value, statement.args)))], False
            case ir.Block():
                others, args = self.block(statement, reached)
                if args is not None:
                    self.variables.update(zip(statement.label.params, args, strict=True))
                return others, args is not None
            case ir.Loop():
                for rule in self._rules:
                    if (exits := rule(self, statement, reached)) is not None:
                        return exits, False
                raise Unsupported(
                    "this loop would need an invariant, which a premise or conclusion cannot have",
                    statement.where,
                    "say it with sum, all, any, len and comprehensions",
                )
            case ir.Raise() | ir.GiveUp():
                self.fail(reached, statement)
                return [], False
        return [], True

    def block(self, block: ir.Block, reached: Term) -> tuple[list[Exit], tuple[Term, ...] | None]:
        return self.caught(block.label, self.run(block.body, reached)[0])

    def _let(self, let: ir.Let, reached: Term) -> Term:
        args = [self.value(arg) for arg in let.args]
        if let.op is ir.Op.ITEM:
            self._reads.append((args[0], args[1]))
            if (args[0], args[1]) in self._visits:
                return self._visits[args[0], args[1]]
        return result_of(let, args, ANY_LENGTH)

    def _branch(self, branch: ir.If, reached: Term) -> tuple[list[Exit], bool]:
        condition = self.value(branch.condition)
        if condition.op == "bool":
            return self.run(branch.then if condition.data else branch.otherwise, reached)
        then, then_goes_on = self.run(branch.then, self.conjoin(reached, condition))
        otherwise, else_goes_on = self.run(
            branch.otherwise, self.conjoin(reached, t.not_(condition))
        )
        if otherwise or else_goes_on:
            then = provided(condition, then)
        if then_goes_on:
            otherwise = provided(t.not_(condition), otherwise)
        return then + otherwise, then_goes_on or else_goes_on

    def _sort(self, sort: ir.Sort, reached: Term) -> Term:
        def compare(left: Term, right: Term) -> tuple[Term, list[Failure]]:
            """Whether `left` comes first, and every way in which comparing them fails."""
            outer, self._is_comparing = self._is_comparing, True
            with self.aside() as steps:
                first = self.compare(sort, left, right, TRUE)
            self._is_comparing = outer
            failures = [step for step in steps if isinstance(step, Failure)]
            if len(failures) < len(steps):
                raise Unsupported("this sort key has a loop that needs an invariant", sort.where)
            return first, failures

        def some_pair(matters: Callable[[ir.Raise | ir.GiveUp], bool]) -> Term:
            def fails(a: Term, b: Term) -> Term:
                return t.or_(*(each.condition for each in compare(a, b)[1] if matters(each.stop)))

            return lists.some(items, lambda a, _: lists.some(items, lambda b, _: fails(a, b)))

        items = self.value(sort.source)
        stuck = some_pair(lambda _: True)
        counted = stuck if stuck == FALSE or self._is_comparing else some_pair(self.counts)
        self.fail(t.and_(reached, counted), ir.GiveUp("sort keys cannot be compared", sort.where))
        # Keys that cannot be compared have no order, and facts about one might then be false.
        return lists.ordered(items, lambda a, b: t.and_(t.not_(stuck), compare(a, b)[0]))

    def compare(self, sort: ir.Sort, left: Term, right: Term, reached: Term) -> Term:
        self.variables[sort.left], self.variables[sort.right] = left, right
        _, goes_on = self.run([sort.compare], reached)
        return self.value(sort.compare.label.params[0]) if goes_on else FALSE
