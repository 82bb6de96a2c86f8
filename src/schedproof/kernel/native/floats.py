"""`Op.FLOAT` in native code, bit for bit as in CPython.

No instruction has a fast-math flag, so LLVM neither reorders nor fuses them. The other functions
are those of the C library in this process, which CPython calls too.
"""

from schedproof.kernel.ir.floats import FUNCTIONS
from schedproof.kernel.native.assembly import Assembly

_INSTRUCTIONS = ("fadd", "fsub", "fmul", "fdiv", "fneg")


def compute(code: Assembly, index: int, words: list[str]) -> list[str]:
    name = FUNCTIONS[index].name
    if name == "from_int":
        return _halves(code, code.value(f"sitofp i64 {words[0]} to double"))
    pairs = zip(words[::2], words[1::2], strict=True)
    bits = [code.binary("or", code.binary("shl", high, 32), low) for high, low in pairs]
    if name == "ordinal":
        size = code.binary("and", bits[0], (1 << 63) - 1)
        return [code.choose(code.test("slt", bits[0], 0), code.binary("sub", 0, size), size)]
    numbers = [code.value(f"bitcast i64 {each} to double") for each in bits]
    if name == "to_int":
        return [code.value(f"fptosi double {numbers[0]} to i64")]
    if name in _INSTRUCTIONS:
        return _halves(code, code.value(f"{name} double {', '.join(numbers)}"))
    # Without `nobuiltin`, LLVM would put exp2(x) for pow(2, x), which may round otherwise.
    code.declarations.add(
        f"declare double @{name}({', '.join(['double'] * len(numbers))}) nobuiltin"
    )
    arguments = ", ".join(f"double {number}" for number in numbers)
    return _halves(code, code.value(f"call double @{name}({arguments})"))


def _halves(code: Assembly, number: str) -> list[str]:
    bits = code.value(f"bitcast double {number} to i64")
    return [code.binary("ashr", bits, 32), code.binary("and", bits, (1 << 32) - 1)]
