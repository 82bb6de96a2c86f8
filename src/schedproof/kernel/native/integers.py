"""Python's integer operations on 64-bit words. A result that does not fit stops the program."""

from schedproof.kernel.ir import Location, Op
from schedproof.kernel.native.assembly import Assembly, Site, Stop
from schedproof.kernel.native.stand_ins import LIMIT
from schedproof.kernel.python.intrinsics import MIX_FACTOR, WORD_BITS

_WRAPPING = {Op.ADD: "add", Op.SUB: "sub", Op.MUL: "mul", Op.SHL: "shl", Op.SHR: "ashr"}
_BITWISE = {Op.BITAND: "and", Op.BITOR: "or", Op.BITXOR: "xor", Op.AND: "and", Op.OR: "or"}
_PREDICATES = {Op.LT: "slt", Op.LE: "sle", Op.EQ: "eq"}

OPERATIONS = {*_WRAPPING, *_BITWISE, *_PREDICATES, Op.NOT, Op.FLOORDIV, Op.MOD, Op.MIX}


def unchecked(code: Assembly, op: Op, left: str, right: str = "1") -> str:
    if op in _PREDICATES:
        return code.widen(code.test(_PREDICATES[op], left, right))
    if op in (Op.FLOORDIV, Op.MOD):
        remainder = code.binary("srem", left, right)
        signs_differ = code.test("slt", code.binary("xor", remainder, right), 0)
        adjust = code.value(f"and i1 {signs_differ}, {code.test('ne', remainder, 0)}")
        if op is Op.MOD:
            return code.binary("add", remainder, code.choose(adjust, right, 0))
        return code.binary("sub", code.binary("sdiv", left, right), code.widen(adjust))
    if op is Op.MIX:
        wide = code.value(f"zext i64 {code.binary('xor', left, right)} to i128")
        product = code.value(f"mul i128 {wide}, {MIX_FACTOR}")
        folded = code.value(f"xor i128 {product}, {code.value(f'lshr i128 {product}, 64')}")
        return code.binary("and", code.value(f"trunc i128 {folded} to i64"), (1 << WORD_BITS) - 1)
    return code.binary("xor" if op is Op.NOT else _WRAPPING.get(op) or _BITWISE[op], left, right)


def checked(
    code: Assembly, op: Op, args: list[str], where: Location | None, *, narrow: bool
) -> str:
    """With `narrow`, results stay clear of the range that stand-ins use."""
    too_large = Site(Stop.GAVE_UP, where, cause="an int is too large for native code")
    left, right = args[0], args[-1]
    if op in (Op.ADD, Op.SUB) and narrow:
        result = unchecked(code, op, left, right)
    elif op in (Op.ADD, Op.SUB, Op.MUL):
        call = f"call {{i64, i1}} @llvm.s{_WRAPPING[op]}.with.overflow.i64(i64 {left}, i64 {right})"
        pair = code.value(call)
        code.stop_at(too_large, only_if=code.value(f"extractvalue {{i64, i1}} {pair}, 1"))
        result = code.value(f"extractvalue {{i64, i1}} {pair}, 0")
    elif op in (Op.SHL, Op.SHR):
        count = code.choose(code.test("sgt", right, 63), 63, right)
        result = unchecked(code, op, left, count)
        if op is Op.SHL:
            lost = code.test("ne", code.binary("ashr", result, count), left)
            code.stop_at(
                too_large, only_if=code.value(f"or i1 {lost}, {code.test('sgt', right, 62)}")
            )
    else:
        if op in (Op.FLOORDIV, Op.MOD):
            code.stop_at(too_large, only_if=code.test("eq", left, -(1 << 63)))
        result = unchecked(code, op, *args)
    if narrow and op in (Op.ADD, Op.SUB, Op.MUL, Op.SHL, Op.BITAND, Op.BITXOR):
        code.stop_at(too_large, only_if=is_beyond_limit(code, result))
    return result


def is_beyond_limit(code: Assembly, word: str) -> str:
    return code.test("ugt", code.binary("add", word, LIMIT - 1), 2 * LIMIT - 2)
