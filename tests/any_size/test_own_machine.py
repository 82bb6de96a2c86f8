"""The proofs know no GPUs: a till that holds sums of money for orders, oldest first."""

from dataclasses import dataclass, replace

import pytest

from schedproof.guessing.prove.any_size import prove_any_size
from schedproof.kernel.findings import Options, Verdict
from schedspec import Always, Drains, Family, Machine, NeverRaises

ALLOWED = " that the family allows"


@dataclass(frozen=True)
class Till:
    funds: int
    cash: int
    held: tuple[int, ...] = ()


def till(largest_refund=None):
    def step(state, amount):
        if amount > 0:
            if amount > state.cash:
                return state
            return replace(state, cash=state.cash - amount, held=(*state.held, amount))
        if not state.held:
            return state
        refund = state.held[0] if largest_refund is None else min(state.held[0], largest_refund)
        return replace(state, cash=state.cash + refund, held=state.held[1:])

    return Machine(
        initial=Till(5, 5),
        events=(0, 1, 2),
        tick=0,
        step=step,
        live=lambda state: state.held,
        properties={
            "no-crash": NeverRaises(),
            "solvent": Always(lambda state: state.cash >= 0),
            "balanced": Always(lambda state: state.cash + sum(state.held) == state.funds),
            "few-orders": Always(lambda state: len(state.held) <= 1000),
            "settles": Drains(work=lambda state: len(state.held)),
        },
        family=Family(
            starts=lambda state: state.cash == state.funds >= 0 and not state.held,
            enabled=lambda state, amount: amount >= 0,
            scope="any funds",
        ),
    )


def proved(machine):
    findings = prove_any_size(machine, list(machine.properties), Options(seconds=600))
    return {name for name in findings if findings[name].verdict is Verdict.PROVED}


def without(machine, name):
    return replace(machine, properties={k: v for k, v in machine.properties.items() if k != name})


def test_true_properties_are_proved():
    assert proved(without(till(), "few-orders")) == {"no-crash", "solvent", "balanced", "settles"}


def test_an_invariant_that_fails_only_at_scale_is_not_proved():
    assert proved(till(largest_refund=500)) == {"no-crash", "solvent"}


def test_a_machine_without_a_family_gets_no_proof():
    assert proved(replace(till(), family=None)) == set()


@pytest.mark.parametrize(
    ("enabled", "initial", "limit"),
    [
        (lambda state, amount: amount >= 0, Till(5, 5), ""),
        (lambda state, amount: amount <= state.funds, Till(5, 5), ""),
        (lambda state, amount: amount == 0 or len(state.held) < 3, Till(5, 5), ALLOWED),
        (lambda state, amount: amount == 0, Till(5, 2, (1, 2)), ALLOWED),
    ],
)
def test_the_scope_says_so_if_the_family_may_limit_the_jobs(enabled, initial, limit):
    family = Family(starts=lambda state: len(state.held) < 3, enabled=enabled, scope="any funds")
    properties = {"no-crash": NeverRaises()}
    machine = replace(
        till(), initial=initial, enabled=enabled, family=family, properties=properties
    )
    found = prove_any_size(machine, ["no-crash"], Options())["no-crash"]
    assert found.scope == f"any number of jobs{limit}, any funds"
