"""From a program of the IR to LLVM's text."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection
from functools import cache, partial

from schedproof.kernel.ir import (
    Atom,
    Block,
    GiveUp,
    If,
    Jump,
    Label,
    Let,
    Loop,
    Op,
    Program,
    Raise,
    Sort,
    Statement,
    Var,
)
from schedproof.kernel.ir.cone_of_influence import ConeOfInfluence
from schedproof.kernel.ir.joins import parts
from schedproof.kernel.ir.leaves import everything, operands
from schedproof.kernel.ir.types import INT, Buffer, Seq, Type, Unit
from schedproof.kernel.native import floats, integers
from schedproof.kernel.native.assembly import Assembly, Junction, Site, Stop, symbol_of
from schedproof.kernel.native.guards import Guards
from schedproof.kernel.native.layout import (
    ARGUMENTS,
    BY_VALUE,
    CHOICES,
    SCRATCH_END,
    SCRATCH_START,
    STOP_SITE,
    STOP_VALUE,
    Layout,
    word_count,
)
from schedproof.kernel.native.sequences import Sequences, Words
from schedproof.kernel.python import part

MAX_LAPS = 2_000_000
"""For the loops of one step that do not just go through a list."""

_MODULE = """\
define void @run(i64 %frame) nounwind {{
entry:
%used = alloca i64
%laps = alloca i64
{body}
}}
declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
declare void @llvm.prefetch.p0(ptr, i32, i32, i32)
declare {{i64, i1}} @llvm.sadd.with.overflow.i64(i64, i64)
declare {{i64, i1}} @llvm.ssub.with.overflow.i64(i64, i64)
declare {{i64, i1}} @llvm.smul.with.overflow.i64(i64, i64)
!0 = !{{!"branch_weights", i32 1, i32 2000}}
"""


def emit(emitter: Emitter, resume: bool) -> str:
    """With `resume`, a stop is written to the frame and the program starts again."""
    code, program = emitter.code, emitter.program
    code.do(f"%limit = load i64, ptr {code.address('%frame', SCRATCH_END)}")
    code.do(f"%choices = load i64, ptr {code.address('%frame', CHOICES)}")
    start = code.junction()
    code.jump(start)
    code.enter(start)
    code.store(code.load(code.address("%frame", SCRATCH_START)), "%used")
    code.store(MAX_LAPS, "%laps")
    slots = iter(range(ARGUMENTS, 1 << 30))
    arguments = [
        [code.load(code.address("%frame", next(slots))) for _ in range(word_count(param.type))]
        for param in program.params
    ]
    for word in emitter.call(arguments):
        code.store(word, code.address("%frame", next(slots)))
    code.end("ret void")
    for word, slot in zip(code.enter(code.stop), (STOP_SITE, STOP_VALUE), strict=True):
        code.store(word, code.address("%frame", slot))
    code.jump(start) if resume else code.end("ret void")
    rest = [*sorted(code.declarations), *map(_routine, code.routines)]
    return _MODULE.format(body=code.text()) + "\n".join(rest)


@cache
def _routine(function: Callable[..., int]) -> str:
    """Trusted code that takes ints and perhaps a `table`, and neither stops nor makes a list."""
    code, params = Assembly(), function.__code__.co_varnames[: function.__code__.co_argcount]
    program = part(function, [Buffer(64) if p == "table" else INT for p in params], INT).program
    names = [f"%{param}" for param in params]
    emitter = Emitter(code, program, [function.__code__.co_filename])
    code.end(f"ret i64 {emitter.call([[name] for name in names])[0]}")
    code.enter(code.stop)
    code.end("unreachable")
    head = f"i64 {symbol_of(function)}({', '.join(f'i64 {name}' for name in names)})"
    return f"define internal {head} nounwind {{\nentry:\n{code.text()}\n}}"


class Emitter:
    """Code from the `trusted` files wraps round and loops unchecked, and sees stand-ins raw."""

    def __init__(
        self,
        code: Assembly,
        program: Program,
        trusted: Collection[str],
        layout: Layout = BY_VALUE,
        demand: ConeOfInfluence | None = None,
    ) -> None:
        self.code, self.program, self._layout = code, program, layout
        self._words: dict[Var, Words] = {}
        self._junctions: dict[Label, tuple[Junction, str | None]] = {}
        self._demand = demand or ConeOfInfluence(program)
        self._demand.ask(everything(program.result.type))
        self._guards = Guards(code, program, trusted, self._word)
        self._wanted: dict[Type, int] = defaultdict(int)
        for variable, mask in self._demand.items():
            if isinstance(variable.type, Seq):
                self._wanted[variable.type.item] |= mask >> 1
        # What the caller passes or reads back lies whole in memory.
        for variable in (*program.params, program.result):
            self._keep_whole(variable.type)

    def _keep_whole(self, type_: Type) -> None:
        if isinstance(type_, Seq):
            self._wanted[type_.item] = everything(type_.item)
        for inner in parts(type_):
            self._keep_whole(inner)

    def call(self, arguments: list[Words]) -> Words:
        self._words.update(zip(self.program.params, arguments, strict=True))
        self._block(self.program.body)
        return self._words[self.program.result]

    def _size(self, variable: Var) -> int:
        return self._layout.count(variable.type)

    def _of(self, atom: Atom) -> Words:
        if isinstance(atom, Var):
            return self._words.get(atom) or ["0"] * self._size(atom)
        return [] if isinstance(atom.type, Unit) else [str(int(atom.value))]

    def _word(self, atom: Atom) -> str:
        return self._of(atom)[0]

    def _row(self, atoms: tuple[Atom, ...]) -> Words:
        return [word for atom in atoms for word in self._of(atom)]

    def _bind(self, variables: tuple[Var, ...], row: Words) -> None:
        words = iter(row)
        for variable in variables:
            self._words[variable] = [next(words) for _ in range(self._size(variable))]

    def _sequences(self, type_: Type) -> Sequences:
        assert isinstance(type_, Seq)
        leaves, wanted = self._layout.leaves(type_.item), self._wanted[type_.item]
        stored = [word for word, mask in enumerate(leaves) if wanted & mask]
        return Sequences(self.code, stored, len(leaves))

    def _statements(self, statements: list[Statement]) -> None:
        code = self.code
        for each in filter(self._demand.needs, statements):
            match each:
                case Let():
                    self._words[each.target] = self._let(each)
                case If():
                    after = code.junction()
                    sides = code.fork(code.test("ne", self._word(each.condition), 0))
                    for side, inner in zip(sides, (each.then, each.otherwise), strict=True):
                        code.enter(side)
                        self._statements(inner)
                        code.jump(after)
                    if after.incoming or each is not statements[-1]:
                        code.enter(after)
                case Jump():
                    self._jump(each)
                case Block():
                    self._block(each)
                case Loop():
                    self._loop(each)
                case Sort():
                    self._sort(each)
                case Raise():
                    code.stop_at(Site(Stop.RAISED, each.where, each.error))
                case GiveUp():
                    code.stop_at(Site(Stop.GAVE_UP, each.where, cause=each.cause))

    def _jump(self, jump: Jump) -> None:
        junction, index = self._junctions[jump.label]
        lap = [] if index is None else [self.code.binary("add nsw", index, 1)]
        self.code.jump(junction, self._row(jump.args) + lap)

    def _closed(self, statements: list[Statement]) -> None:
        self._statements(statements)
        if self.code.is_open:
            self.code.end("unreachable")

    def _block(self, block: Block) -> None:
        params = block.label.params
        after = self.code.junction(sum(map(self._size, params)))
        self._junctions[block.label] = after, None
        self._closed(block.body)
        self._bind(params, self.code.enter(after))

    def _loop(self, loop: Loop) -> None:
        code, is_trusted = self.code, self._guards.trusts(loop.where)
        count = loop.count and self._guards.exact((loop.count,), loop.where).get(loop.count)
        first = [*self._row(loop.initial), self._first_lap(loop)]
        head = code.junction(len(first))
        code.jump(head, first)
        self._bind((*loop.label.params, loop.index), code.enter(head))
        self._junctions[loop.label] = head, head.words[-1]
        if loop.count is not None:
            done, body = code.fork(
                code.test("sge", head.words[-1], count or self._word(loop.count))
            )
            code.enter(done)
            self._closed(loop.done)
            code.enter(body)
        if loop.over is None and not is_trusted:
            left = code.binary("sub", code.load("%laps"), 1)
            code.store(left, "%laps")
            endless = Site(Stop.GAVE_UP, loop.where, cause=f"a loop passed {MAX_LAPS:,} laps")
            code.stop_at(endless, only_if=code.test("eq", left, 0))
        self._closed(loop.body)

    def _first_lap(self, loop: Loop) -> str:
        return "0"

    def _comes_before(self, sort: Sort, left: Words, right: Words) -> str:
        self._words[sort.left], self._words[sort.right] = left, right
        self._block(sort.compare)
        return self._word(sort.compare.label.params[0])

    def _sort(self, sort: Sort) -> None:
        sequences, comes_before = (
            self._sequences(sort.source.type),
            partial(self._comes_before, sort),
        )
        self._words[sort.target] = sequences.in_order(self._of(sort.source), comes_before)

    def _let(self, let: Let) -> Words:
        code, op, type_ = self.code, let.op, let.target.type
        if op in integers.OPERATIONS:
            return [self._guards.compute(let)]
        exact = self._guards.exact(operands(let), let.where)
        args = [[exact[arg]] if arg in exact else self._of(arg) for arg in let.args]
        match op:
            case Op.SELECT:
                bit = code.test("ne", args[0][0], 0)
                return [code.choose(bit, *pair) for pair in zip(args[1], args[2], strict=True)]
            case Op.MAKE:
                return self._row(let.args)
            case Op.FIELD | Op.UNWRAP:
                return args[0][self._layout.span(let.args[0].type, let.index)]
            case Op.WRAP:
                words = [str(let.index)] + ["0"] * (self._layout.count(type_) - 1)
                words[self._layout.span(type_, let.index)] = args[0]
                return words
            case Op.FLOAT:
                return floats.compute(code, let.index, [word for arg in args for word in arg])
            case Op.FLAG:
                return args[0]
            case Op.TAG | Op.LEN:
                return args[0][:1]
            case Op.PROBE:
                code.store(1, code.address(str(let.index), args[0][0]))
                return []
            case Op.MARK:
                return [code.load("%used")]
            case Op.RELEASE:
                code.store(args[0][0], "%used")
                code.store(MAX_LAPS, "%laps")
                return []
            case Op.READ | Op.WRITE | Op.PREFETCH:
                return self._access(op, let.args[0].type, [arg[0] for arg in args])
        return self._sequences(let.args[0].type if op is Op.ITEM else type_).apply(op, args)

    def _access(self, op: Op, buffer: Type, args: Words) -> Words:
        assert isinstance(buffer, Buffer)
        code, cell = self.code, f"i{buffer.bits}"
        pointer = code.address(args[0], args[1], buffer.bits)
        if op is Op.PREFETCH:
            code.do(f"call void @llvm.prefetch.p0(ptr {pointer}, i32 1, i32 3, i32 1)")
        elif op is Op.WRITE:
            word = args[2] if cell == "i64" else code.value(f"trunc i64 {args[2]} to {cell}")
            code.do(f"store {cell} {word}, ptr {pointer}")
        else:
            word = code.value(f"load {cell}, ptr {pointer}")
            return [word if cell == "i64" else code.value(f"sext {cell} {word} to i64")]
        return []
