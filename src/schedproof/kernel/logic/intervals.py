"""Interval arithmetic: what an integer term lies between, known without a solver."""

from collections.abc import Sequence
from typing import Any, Protocol, TypeAlias

Interval: TypeAlias = tuple[int | None, int | None]
_LARGEST = 1 << 256  # repeated squaring would fill the memory with digits


class Bounded(Protocol):
    low: int | None
    high: int | None


def interval(op: str, args: Sequence[Bounded], data: Any) -> Interval:
    match op:
        case "add":
            low: int | None = 0
            high: int | None = 0
            for scale, arg in zip(data, args, strict=True):
                least, most = (arg.low, arg.high) if scale > 0 else (arg.high, arg.low)
                low = None if low is None or least is None else low + scale * least
                high = None if high is None or most is None else high + scale * most
                if low is None and high is None:
                    break
            return low, high
        case "ite":
            _, a, b = args
            low = None if a.low is None or b.low is None else min(a.low, b.low)
            return low, None if a.high is None or b.high is None else max(a.high, b.high)
        case "int":
            return data, data
        case "variable":
            return data.low, data.high
        case "times" if args:
            low, high = _product(*args)
            return (low, high) if max(abs(low or 0), abs(high or 0)) <= _LARGEST else (None, None)
        case "quotient" | "remainder" if (smallest := args[1].low or 0) > 0:
            a, b = args
            if op == "remainder":
                return 0, None if b.high is None else b.high - 1
            if a.low is not None and a.low >= 0:
                return 0, None if a.high is None else a.high // smallest
    return None, None


def _product(a: Bounded, b: Bounded) -> Interval:
    if a.low is None or b.low is None:
        return None, None
    if a.high is None or b.high is None:
        return a.low * b.low if a.low >= 0 and b.low >= 0 else None, None
    corners = [x * y for x in (a.low, a.high) for y in (b.low, b.high)]
    return min(corners), max(corners)
