"""What is built into the terms is shown, never assumed: ids differ, fields stay, lemmas hold."""

from dataclasses import dataclass, replace
from functools import partial

import pytest

from any_size.proving import prove
from schedproof.guessing.prove.any_size import prove_any_size
from schedproof.kernel.findings import Options, Verdict
from schedproof.kernel.induction.claims import Claim, LoopProof
from schedproof.kernel.ir.types import INT, Seq
from schedspec import Always, Family, Machine, Serial

NUMBERS = Seq(list, INT)


@dataclass(frozen=True)
class Ticket:
    id: Serial
    fee: int = 0


@dataclass(frozen=True)
class Desk:
    tickets: tuple[Ticket, ...] = ()
    issued: int = 0


def issue(desk, event, *, last_id, last_free):
    ticket = Ticket(min(desk.issued, last_id), 0 if desk.issued <= last_free else 1)
    return Desk((*desk.tickets, ticket), desk.issued + 1)


def issue_soundly(desk, event):
    return Desk((*desk.tickets, Ticket(desk.issued)), desk.issued + 1)


def one_ticket_an_id(desk):
    return all(sum(1 for b in desk.tickets if b.id == a.id) == 1 for a in desk.tickets)


def all_free(desk):
    return all(ticket.fee == 0 for ticket in desk.tickets)


def is_proved(step, predicate, starts=lambda desk: len(desk.tickets) == 0):
    machine = Machine(
        initial=Desk(),
        events=(0,),
        step=step,
        properties={"asked": Always(predicate)},
        family=Family(starts=starts, enabled=lambda desk, event: True, scope="any desk"),
    )
    return (
        prove_any_size(machine, ["asked"], Options(seconds=600))["asked"].verdict is Verdict.PROVED
    )


@pytest.mark.parametrize("predicate", [one_ticket_an_id, all_free])
def test_what_the_first_runs_suggest_is_proved_only_where_it_lasts(predicate):
    assert is_proved(issue_soundly, predicate)
    assert not is_proved(partial(issue, last_id=1000, last_free=1000), predicate)
    assert not is_proved(issue_soundly, predicate, starts=lambda desk: len(desk.tickets) < 3)


def desk_after(numbers):
    desk = Desk()
    for number in numbers:
        kept = tuple(ticket for ticket in desk.tickets if ticket.fee > 0)
        desk = replace(desk, tickets=(*kept, Ticket(number, 1)))
    return desk


def test_a_loop_s_ids_may_repeat():
    def claim(conclusion):
        loop = LoopProof(desk_after, 0, [lambda desk: all(x.fee == 1 for x in desk.tickets)])
        return Claim(desk_after, {"numbers": NUMBERS}, conclusions=[conclusion], loops=[loop])

    assert not prove(claim(lambda result: one_ticket_an_id(result))).proved
    assert prove(claim(lambda result: all(x.fee > 0 for x in result.tickets))).proved


def spend(budget, prices):
    for price in prices:
        if 0 <= price <= budget:
            budget -= price
    return budget


def spending(lemma):
    loop = LoopProof(spend, 0, [lambda budget, entry_budget: budget <= entry_budget], None, [lemma])
    params = {"budget": INT, "prices": NUMBERS}
    return prove(Claim(spend, params, (), (), [lambda budget, result: result <= budget], [loop]))


def test_a_lemma_about_a_lap_is_shown_before_it_is_used():
    assert spending(lambda budget, old_budget: budget <= old_budget).proved
    failed = spending(lambda budget, old_budget: budget < old_budget).failed
    assert failed.title == "the lemma holds after a lap"


def affordable(budget, prices):
    bought = []
    for price in prices:
        if price <= budget:
            bought.append(price)
            budget -= price
    return bought


@pytest.mark.parametrize(
    ("conclusion", "is_true"),
    [
        (lambda prices, result: all(price in prices for price in result), True),
        (lambda prices, result: len(result) <= len(prices), True),
        (lambda prices, result: all(price in result for price in prices), False),
        (lambda prices, result: result == prices[: len(result)], False),
        (lambda result: len(result) < 50, False),
    ],
)
def test_a_selection_may_be_any_of_the_items(conclusion, is_true):
    claim = Claim(affordable, {"budget": INT, "prices": NUMBERS}, conclusions=[conclusion])
    assert prove(claim).proved == is_true
