"""Random runs on CPython, drawn by Hypothesis, for scopes that no search can cover."""

from collections.abc import Sequence

from schedproof.kernel.any_machine import AnyMachine
from schedproof.kernel.findings import Finding, Options


def check(machine: AnyMachine, properties: Sequence[str], options: Options) -> list[Finding]:
    """Makes `options.runs` runs, the same ones for the same `options.seed`."""
    from hypothesis import currently_in_test_context

    from schedproof.guessing.fuzz.campaign import Campaign

    if not currently_in_test_context():
        return Campaign(machine, properties, options).findings()
    from concurrent.futures import ThreadPoolExecutor

    # Hypothesis refuses to run within a user's own `@given`, which a new thread knows nothing of.
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(check, machine, properties, options).result()
