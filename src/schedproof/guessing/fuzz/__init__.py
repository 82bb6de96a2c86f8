"""Random runs on CPython, drawn by Hypothesis, for scopes that no search can cover."""

from collections.abc import Sequence
from typing import Any

from schedproof.kernel.findings import Finding, Options
from schedspec.machine import Machine


def check(machine: Machine[Any, Any], properties: Sequence[str], options: Options) -> list[Finding]:
    """Makes `options.runs` runs, the same ones for the same `options.seed`."""
    from schedproof.guessing.fuzz.campaign import Campaign

    return Campaign(machine, properties, options).findings()
