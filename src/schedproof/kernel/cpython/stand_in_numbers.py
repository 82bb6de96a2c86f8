"""Stand-ins for numbers that are only partly known.

Code that runs to its end on them without a read does the same on every number that they stand
for. They are no subclasses of `int`, because C code would then see a value without asking.
"""

import math
import operator
from collections.abc import Callable, Sequence
from numbers import Number
from typing import Any, NoReturn

from schedproof.kernel.cpython.reads import ReadLog
from schedproof.kernel.cpython.structure import IDS, Series, Slot
from schedproof.kernel.huge_ints import SMALL_COUNTERS

Bounds = tuple[Any, Any]
_NUMBERS = (int, bool, float)
_POWER = 8
"""Up to this power, a count of ticks fits a float in any run that a computer could make."""
_OTHER_USES = (
    "int float complex index hash bool round floor ceil trunc abs neg invert reduce_ex "
    "add sub mul truediv floordiv mod divmod pow lshift rshift and or xor "
    "radd rsub rmul rtruediv rfloordiv rmod rdivmod rpow rlshift rrshift rand ror rxor"
)


class StandIn:
    """Every use that a subclass does not define is a read of `sources`."""

    __slots__ = ("read_log", "sources")
    read_log: ReadLog
    sources: frozenset[Slot]

    @property  # type: ignore[misc]
    def __class__(self) -> type:  # so that `isinstance(value, int)` is true
        return int

    def read(self, *operands: Any) -> NoReturn:
        others = [other.sources for other in operands if issubclass(type(other), StandIn)]
        self.read_log.signal(self.sources.union(*others))

    def __getattr__(self, name: str) -> NoReturn:
        if hasattr(self.__class__, name):
            self.read()
        raise AttributeError(f"{self.__class__.__name__!r} object has no attribute {name!r}")

    def __repr__(self) -> str:
        return self.read_log.text(self.sources)

    def __format__(self, spec: str) -> str:
        if spec.endswith("c"):  # only some numbers are characters
            self.read()
        if spec.endswith(tuple("eEfFgG%")) and not _fits_a_float(self.sources, self.read_log):
            self.read()
        format(self.__class__(), spec)  # any other bad spec is bad for every number of the type
        return self.read_log.text(self.sources)

    def __pos__(self) -> Any:
        return self

    def __copy__(self) -> Any:
        return self

    def __deepcopy__(self, memo: object) -> Any:
        return self


for _use in _OTHER_USES.split():
    setattr(StandIn, f"__{_use}__", StandIn.read)


def _fits_a_float(sources: frozenset[Slot], read_log: ReadLog) -> bool:
    """A number that doubles in each step soon does not. Of one that counts, it is assumed."""
    if any(slot.role is None for slot in sources):
        return False
    read_log.premises.add(SMALL_COUNTERS)
    return True


def _sum(a: Bounds, b: Bounds) -> Bounds:
    return a[0] + b[0], a[1] + b[1]


def _difference(a: Bounds, b: Bounds) -> Bounds:
    return a[0] - b[1], a[1] - b[0]


def _product(a: Bounds, b: Bounds) -> Bounds:
    corners = [x * y if x and y else 0 for x in a for y in b]
    return min(corners), max(corners)


def _quotient(divide: Callable[[Any, Any], Any]) -> Callable[[Bounds, Bounds], Bounds | None]:
    def corner(x: Any, y: Any) -> Any:
        return x * (1 if y > 0 else -1) if abs(x) == math.inf else divide(x, y)

    def bounds(a: Bounds, b: Bounds) -> Bounds | None:
        if b[0] <= 0 <= b[1]:
            return None
        corners = [corner(x, y) for x in a for y in b]
        return min(corners), max(corners)

    return bounds


def _remainder(a: Bounds, b: Bounds) -> Bounds | None:
    if b[0] > 0:
        return 0, b[1] - 1
    return (b[0] + 1, 0) if b[1] < 0 else None


def _power(a: Bounds, b: Bounds) -> Bounds | None:
    return (a[0] ** b[0], a[1] ** b[0]) if a[0] >= 0 and 0 < b[0] == b[1] <= _POWER else None


def _arithmetic(
    rule: Callable[[Bounds, Bounds], Bounds | None], *, real: bool = False, floats: bool = True
) -> tuple[Callable[..., Any], Callable[..., Any]]:
    """An operator and its reflection. Rounding is monotonic, so bounds hold for floats too."""

    def apply(self: "Interval", other: Any, reflected: bool = False) -> Any:
        kind = type(other)
        if kind is int or kind is bool or (kind is float and math.isfinite(other)):
            theirs, sources = (other, other), self.sources
        elif kind is Interval or kind is RealInterval:
            theirs, sources = (other.low, other.high), self.sources | other.sources
        else:
            self.read(other)
        inexact = kind is float or kind is RealInterval or type(self) is RealInterval
        ours = self.low, self.high
        try:
            bounds = rule(theirs, ours) if reflected else rule(ours, theirs)
        except OverflowError:
            bounds = None
        if (
            bounds is None
            or (inexact and not floats)
            or ((real or inexact) and not _fits_a_float(sources, self.read_log))
        ):
            self.read(other)
        return _between(*bounds, real or inexact, sources, self.read_log)

    def forward(self: "Interval", other: Any, *modulus: Any) -> Any:
        return self.read(other, *modulus) if modulus else apply(self, other)

    return forward, lambda self, other: apply(self, other, True)


def _between(low: Any, high: Any, real: bool, sources: frozenset[Slot], read_log: ReadLog) -> Any:
    if low == high:
        return float(low) if real else int(low)
    if real:
        return RealInterval(float(low), float(high), sources, read_log)
    if type(low) is float and low != -math.inf:  # a finite number over an endless one
        low = int(low)
    if type(high) is float and high != math.inf:
        high = int(high)
    return Interval(low, high, sources, read_log)


def _comparison(test: Callable[[Any, Any], bool]) -> Callable[..., Any]:
    def compare(self: "Interval", other: Any) -> Any:
        kind = type(other)
        if other is self or (kind is float and not math.isfinite(other)):
            return test(0, 0 if other is self else other)
        mutual = kind is Interval or kind is RealInterval
        if not mutual and kind not in _NUMBERS:
            return self.read(other) if isinstance(other, Number) else NotImplemented
        low, high = (other.low, other.high) if mutual else (other, other)
        if self.high < low or self.low > high:
            return test(self.low, low) if self.high < low else test(1, 0)
        if test not in (operator.eq, operator.ne):
            answer = test(self.low, high)
            if answer == test(self.high, low):
                return answer
        return self.read_log.guess(self.sources | other.sources if mutual else self.sources, mutual)

    return compare


class Interval(StandIn):
    """Some integer from `low` to `high`, either of which may be infinite.

    Two unknown numbers must never share one object: tuples take `a is b` to mean `a == b`.
    """

    __slots__ = ("high", "low")

    def __init__(self, low: Any, high: Any, sources: frozenset[Slot], read_log: ReadLog) -> None:
        self.low = low
        self.high = high
        self.sources = sources
        self.read_log = read_log

    _add, __radd__ = _arithmetic(_sum)
    __sub__, __rsub__ = _arithmetic(_difference)
    __mul__, __rmul__ = _arithmetic(_product)
    __truediv__, __rtruediv__ = _arithmetic(_quotient(operator.truediv), real=True)
    __floordiv__, __rfloordiv__ = _arithmetic(_quotient(operator.floordiv), floats=False)
    __mod__, __rmod__ = _arithmetic(_remainder, floats=False)
    __pow__, __rpow__ = _arithmetic(_power, floats=False)
    __lt__, __le__ = _comparison(operator.lt), _comparison(operator.le)
    __gt__, __ge__ = _comparison(operator.gt), _comparison(operator.ge)
    __eq__, __ne__ = _comparison(operator.eq), _comparison(operator.ne)
    __hash__ = StandIn.read

    def __add__(self, other: Any) -> Any:
        if type(other) is int and type(self) is Interval and -1 << 62 < other < 1 << 62:
            return Interval(self.low + other, self.high + other, self.sources, self.read_log)
        return Interval._add(self, other)

    def __divmod__(self, other: Any) -> Any:
        return Interval.__floordiv__(self, other), Interval.__mod__(self, other)

    def __neg__(self) -> Any:
        return type(self)(-self.high, -self.low, self.sources, self.read_log)

    def __abs__(self) -> Any:
        low = max(self.low, -self.high, 0)
        return type(self)(low, max(self.high, -self.low), self.sources, self.read_log)

    def __bool__(self) -> bool:
        return bool(self != 0)

    def _rounded(self, rounding: Callable[[Any], int]) -> Any:
        low, high = (x if abs(x) == math.inf else rounding(x) for x in (self.low, self.high))
        return _between(low, high, False, self.sources, self.read_log)

    def __floor__(self) -> Any:
        return self._rounded(math.floor)

    def __ceil__(self) -> Any:
        return self._rounded(math.ceil)

    def __round__(self, digits: int | None = None) -> Any:
        return self._rounded(round) if digits is None else self.read()

    def order(self) -> NoReturn:
        self.read()


class RealInterval(Interval):
    """Some finite float from `low` to `high`."""

    __slots__ = ()

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return float


def _ordering(test: Callable[[Any, Any], bool]) -> Callable[..., Any]:
    def compare(self: "Rank", other: Any) -> Any:
        kind = type(other)
        if kind is Rank and other.sign == self.sign and other.series == self.series:
            return test(self.rank * self.sign, other.rank * self.sign)
        if kind in _NUMBERS and (
            abs(other) == math.inf or (other * self.sign < 0 and not self.series.keeps_gaps)
        ):
            return test(0, other)
        return self.read(other) if isinstance(other, Number) else NotImplemented

    return compare


class Rank(StandIn):
    """A serial, which is 0 or more and known only by its place among the others; or its negation.

    `top` is the rank of the largest serial in the state, above which there are no gaps. Both are
    counted within its `series`. If that keeps gaps, the serial is an unknown base plus `rank`.
    """

    __slots__ = ("rank", "series", "sign", "top")

    def __init__(
        self,
        rank: int,
        top: int,
        sources: frozenset[Slot],
        read_log: ReadLog,
        sign: int = 1,
        series: Series = IDS,
    ) -> None:
        self.rank = rank
        self.top = top
        self.sources = sources
        self.read_log = read_log
        self.sign = sign
        self.series = series

    __lt__, __le__ = _ordering(operator.lt), _ordering(operator.le)
    __gt__, __ge__ = _ordering(operator.gt), _ordering(operator.ge)
    _equals, __ne__ = _ordering(operator.eq), _ordering(operator.ne)

    def __eq__(self, other: Any) -> Any:
        if type(other) is Rank and other.sign == self.sign and other.series == self.series:
            return self.rank == other.rank
        return Rank._equals(self, other)

    def __hash__(self) -> int:
        if self.series.keeps_gaps:
            self.read()
        self.read_log.hashed = True
        return self.rank * self.sign

    def __neg__(self) -> "Rank":
        return Rank(self.rank, self.top, self.sources, self.read_log, -self.sign, self.series)

    def __add__(self, other: Any) -> "Rank":
        if type(other) is not int or self.sign < 0:
            self._read_sum(other)
        if not self.series.keeps_gaps and (other != 1 or self.rank < self.top):
            self.read(other)
        return Rank(self.rank + other, self.top, self.sources, self.read_log, 1, self.series)

    __radd__ = __add__

    def __sub__(self, other: Any) -> Any:
        if not self.series.keeps_gaps or self.sign < 0:
            self.read(other)
        if type(other) is Rank and other.sign > 0 and other.series == self.series:
            return self.rank - other.rank
        return self + -other if type(other) is int else self._read_sum(other)

    def _read_sum(self, other: Any) -> NoReturn:
        """A shifted serial can do without its base, once the other term is known."""
        if self.series.keeps_gaps and type(other) is Interval:
            other.read()
        self.read(other)

    def order(self) -> int:
        return self.rank * self.sign


ADDRESS = Slot("", "an address", "hidden")


class Address(StandIn):
    """What `id` gives. It differs from run to run, so only its equality with another is known."""

    __slots__ = ("target",)

    def __init__(self, target: object, read_log: ReadLog) -> None:
        self.target = target
        self.sources = frozenset({ADDRESS})
        self.read_log = read_log

    __lt__ = __le__ = __gt__ = __ge__ = StandIn.read

    def __eq__(self, other: Any) -> Any:
        if type(other) is Address:
            return self.target is other.target
        return self.read() if isinstance(other, Number) else NotImplemented

    def __hash__(self) -> int:
        self.read_log.hashed = True
        return id(self.target)


def is_stand_in(value: Any) -> bool:
    return issubclass(type(value), StandIn)


def read(stand_ins: Sequence[StandIn], how: str) -> None:
    if stand_ins:
        sources = frozenset().union(*(each.sources for each in stand_ins))
        stand_ins[0].read_log.signal(sources, how=how)
