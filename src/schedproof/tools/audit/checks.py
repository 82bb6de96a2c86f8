"""What a check is given, and what it answers."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from schedproof.kernel.findings import Verdict
from schedspec.words import plural


@dataclass(frozen=True, kw_only=True)
class Bounds:
    gpus: int | None = None
    is_shared: bool = False
    """The file gave the pool, and jobs that were left out by choice ran in it too."""
    wait: float | None = None
    wait_by_class: Mapping[str, float] = field(default_factory=dict)
    overtaken: int | None = None
    growth: int = 5
    grace: float = 0.0
    """Seconds by which the log's times may be off."""
    evidence: int = 3
    """How many of the worst cases to give."""


@dataclass(frozen=True)
class Case:
    text: str
    facts: Mapping[str, Any]


@dataclass(frozen=True)
class CheckResult:
    verdict: Verdict | None
    """None where no bound was given, so that there are only figures."""
    reason: str
    figures: Mapping[str, Any] = field(default_factory=dict)
    evidence: tuple[Case, ...] = ()


def unknown(reason: str, figures: Mapping[str, Any] | None = None) -> CheckResult:
    return CheckResult(Verdict.UNKNOWN, reason, figures or {})


def judged(violated: object) -> Verdict:
    return Verdict.VIOLATED if violated else Verdict.HOLDS


def in_words(seconds: float) -> str:
    """In its two largest units."""
    if seconds < 60:
        return f"{seconds:.3g} s"
    left = round(seconds)
    parts: list[str] = []
    for name, size in (("d", 86400), ("h", 3600), ("min", 60), ("s", 1)):
        amount, left = divmod(left, size)
        if amount or parts:
            parts.append(f"{amount} {name}" if amount else "")
    return " ".join(parts[:2]).strip()


def gpus_in_words(amount: float) -> str:
    """A log may record fractions of a GPU. One that is not whole never reads as if it were."""
    rounded = round(amount, 3)
    return f"{rounded if rounded % 1 else amount:,.16g} {plural(amount, 'GPU')}"
