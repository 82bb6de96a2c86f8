"""The kernel takes no guess on trust, however it is made."""

import pytest

from any_size.proving import prove
from any_size.test_shortcuts import Desk, all_free, issue
from schedproof.kernel.findings import InternalFault, Options
from schedproof.kernel.induction.claims import Claim
from schedproof.kernel.induction.conditions.guessed_loops import LoopTemplates
from schedproof.kernel.induction.conditions.steps import Guess
from schedproof.kernel.induction.functions import LoopGuesses
from schedproof.kernel.induction.houdini import USUAL
from schedproof.kernel.induction.machines.any_size import AnySizeProof, Guesses
from schedproof.kernel.induction.machines.invariants import Column, Field, Linear, Rule
from schedproof.kernel.induction.machines.programs import Programs
from schedproof.kernel.ir.types import INT
from schedproof.kernel.logic import terms as t
from schedspec import Always, Family, Machine


def doubled(n):
    total = 0
    for _ in range(n):
        total = 2 * total + 1
    return total


def is_proved(conclusion, guess):
    templates = LoopTemplates(lambda loop: ([(guess(loop, *loop.integers), Guess())], []))
    claim = Claim(doubled, {"n": INT}, conclusions=[conclusion])
    return prove(claim, guesses=LoopGuesses(templates)).proved


def test_only_a_true_guess_about_a_loop_helps():
    assert is_proved(lambda result: result >= 0, lambda _, total: t.le(t.ZERO, total))
    assert not is_proved(lambda result: result == 0, lambda _, total: t.eq(total, t.ZERO))


def test_a_guess_that_would_prove_itself_is_refused():
    def circular(loop, total):
        return t.implies(t.eq(total, loop.written_out(total).now), t.eq(total, t.ZERO))

    with pytest.raises(InternalFault, match="one lap"):
        is_proved(lambda result: result == 0, circular)


@pytest.mark.parametrize(
    ("initial", "last_free", "verdict"),
    [(0, 10**9, "unknown"), (0, None, "proved"), (5, None, "unknown")],
    ids=["false guess", "true property", "model outside its family"],
)
def test_a_machine_is_proved_whatever_is_guessed_only_if_that_is_true(initial, last_free, verdict):
    def step(desk, event):
        return issue(desk, event, last_id=9, last_free=last_free or desk.issued)

    machine = Machine(
        initial=Desk(issued=initial),
        events=(0,),
        step=step,
        properties={"asked": Always(all_free)},
        family=Family(
            starts=lambda desk: desk.issued == 0 and not desk.tickets,
            enabled=lambda desk, event: True,
            scope="any desk",
        ),
    )
    few_issued = Rule(Linear(((Column(Field("number", ((1, False),))), -1),), ">=", (-5,)))
    guesses = Guesses([], [], LoopTemplates(lambda _: ([], [])), lambda *_: [few_issued])
    proof = AnySizeProof(Programs(machine), guesses, USUAL, float("inf"))
    assert proof.finding("asked", Options()).verdict == verdict
