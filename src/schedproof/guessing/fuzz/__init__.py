"""Random runs on CPython, drawn by Hypothesis, for scopes that no search can cover."""

from collections.abc import Sequence

from schedproof.kernel.any_machine import AnyMachine
from schedproof.kernel.findings import Finding, Options


def check(machine: AnyMachine, properties: Sequence[str], options: Options) -> list[Finding]:
    """Makes `options.runs` runs, the same ones for the same `options.seed`."""
    from schedproof.guessing.fuzz.campaign import Campaign

    return Campaign(machine, properties, options).findings()
