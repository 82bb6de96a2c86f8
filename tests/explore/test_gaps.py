"""Counters that grow without bound and are compared with each other."""

import operator
from dataclasses import replace
from functools import partial
from itertools import product
from random import Random

import pytest

import programs
from schedproof.kernel import search
from schedproof.kernel.findings import Options
from schedproof.kernel.ir import Op
from schedproof.kernel.native import gap_arithmetic
from schedproof.kernel.native.stand_ins import UNDECIDED
from schedproof.kernel.replay.judge import judge
from schedproof.kernel.search import counter_gaps
from schedproof.kernel.search.reductions import plan_for
from schedproof.kernel.search.worst_costs import measure
from schedspec import Scope, base_machine
from schedspec.policies import fcfs, first_fit
from schedspec.policies.aging import aging
from specimens import pool

MEANINGS = {
    Op.ADD: operator.add,
    Op.SUB: operator.sub,
    Op.MUL: operator.mul,
    Op.FLOORDIV: operator.floordiv,
    Op.MOD: operator.mod,
    Op.LT: operator.lt,
    Op.LE: operator.le,
    Op.EQ: operator.eq,
}


def test_every_answer_is_true_whatever_the_slacks():
    random, decided = Random(0), set()
    for _ in range(1500):
        slacks = [sorted(random.choices((0, 0, 1, 5), k=3)) for _ in range(2)]
        pairs = [(n, n) for n in (-2, 2, 3, 7)]
        for chain, level in product(range(2), range(3)):
            bound = random.randrange(9)
            value = gap_arithmetic.made(1, bound, gap_arithmetic.tag_of(chain, level + 1, 6))
            pairs.append((value, bound + 6 * slacks[chain][level]))
        for _ in range(12):
            op, (left, a), (right, b) = random.choice(list(MEANINGS)), *random.choices(pairs, k=2)
            if not (gap_arithmetic.side_of(left) or gap_arithmetic.side_of(right)) or b == 0:
                continue
            answer, truth = gap_arithmetic.OF_TIED[op](left, right), int(MEANINGS[op](a, b))
            if answer > UNDECIDED:
                side, slack = (
                    gap_arithmetic.side_of(answer),
                    truth - gap_arithmetic.bound_of(answer),
                )
                assert side * slack >= 0 if side else slack == 0, (op, a, b)
                pairs.append((answer, truth))
                decided.add(op)
    assert decided == set(MEANINGS)


def test_stored_gaps_still_cover_the_true_values():
    random = Random(0)
    for _ in range(2000):
        threshold, scale = random.randrange(4), random.choice((1, 2, 3))
        slacks = [0, *sorted(random.choices((0, 1, 4), k=2))]
        drawn = [(random.randrange(3), random.randrange(-1, 10)) for _ in range(4)]
        values = [
            gap_arithmetic.made(level > 0, n, gap_arithmetic.tag_of(5, level, scale))
            for level, n in drawn
        ]
        stored = counter_gaps.stored([(5, value) for value in values], threshold, scale)
        truths = [bound + scale * slacks[level] for level, bound in drawn]
        cut = {(0, 0)} | {
            (level, truth - bound)
            for (level, bound), truth in zip(stored, truths, strict=True)
            if level != counter_gaps.ALONE
        }
        levels, amounts = zip(*sorted(cut), strict=True)
        assert len(set(levels)) == len(levels) and list(amounts) == sorted(amounts)
        assert all(amount % scale == 0 for amount in amounts)


def answers(machine):
    findings = search.check(machine, list(machine.properties), Options())
    assert not any("CPython" in note for note in findings[0].notes)
    assert all(judge(machine, f.property, f.counterexample) for f in findings if f.counterexample)
    return [str(finding.verdict) for finding in findings], findings[3].worst_wait


def by_levels(view):
    order = sorted(view.jobs, key=lambda job: (not job.running, -job.priority - job.waited // 2))
    return fcfs(replace(view, jobs=tuple(order)))


def taking_turns(view):
    return first_fit(replace(view, jobs=tuple(sorted(view.jobs, key=lambda job: job.age % 2))))


def test_aging_that_starves_gangs_still_has_a_verdict_for_everything():
    machine = pool(partial(aging, period=2, skip=True), 2, 4, (1, 2), (1, 2))
    assert answers(machine) == (["holds"] * 3 + ["violated"], {1: 6, 2: None})


@pytest.mark.slow
def test_aging_under_failures_of_any_length_starves_nobody():
    scope = Scope(jobs=3, needs=(1, 2), durations=(1, 2), priorities=(0, 1), events=("fail",))
    assert answers(base_machine(by_levels, gpus=2, scope=scope))[0] == ["holds"] * 4


@pytest.mark.slow
def test_a_remainder_of_an_endless_counter():
    verdicts, waits = answers(pool(taking_turns, 2, 3, (1, 2), (1, 2)))
    assert "unknown" not in verdicts and waits


@pytest.mark.parametrize(
    "policy", [by_levels, pytest.param(partial(aging, period=3), marks=pytest.mark.slow)]
)
def test_gaps_change_no_answer_where_waits_are_bounded(policy, monkeypatch):
    machine = pool(policy, 2, 3, (1, 2), (1, 2), (0, 2))
    plain = answers(machine)
    monkeypatch.setattr(
        search, "plan_for", lambda *a, **k: replace(plan_for(*a, **k), by_gaps=True)
    )
    assert answers(machine) == plain
    assert plain[0] == ["holds"] * 4


KEYS = ["-job.waited", "job.waited", "-job.age", "job.need - job.waited", "-(job.waited // 2)"]
KEYS += ["job.age % 2", "job.remaining - 2 * job.age", "job.remaining * 3 + job.waited", "job.need"]
SOURCE = """
def policy(view):
    run = [job for job in view.jobs if {keeps}]
    free = view.gpus - sum(job.need for job in run)
    for job in sorted(view.jobs, key=lambda job: ({first}, {second})):
        if job not in run and job.need <= free:
            run.append(job)
            free -= job.need
    return run
"""


def longest_waits(machine, depth):
    """By need, in all runs of so many events, on plain integers."""
    worst, seen, level = {}, set(), [machine.initial]
    for _ in range(depth):
        steps = [(s, e) for s in level for e in machine.events if machine.enabled(s, e)]
        level = []
        for state in (machine.step(*step) for step in steps):
            key = tuple((j.need, j.remaining, j.running, j.waited, j.age) for j in state.jobs)
            level += [state] * (key not in seen)
            seen.add(key)
            for job in state.jobs:
                worst[job.need] = max(worst.get(job.need, 0), job.waited)
    return worst


@pytest.mark.slow
def test_generated_policies_that_compare_endless_counters():
    settled = 0
    for seed in range(12):
        pick = Random(seed).choice
        keeps = pick(["job.running", "job.running", "False"])
        source = SOURCE.format(keeps=keeps, first=pick(KEYS), second=pick(KEYS))
        machine = pool(programs.compiled(source, f"ages {seed}")["policy"], 2, 4, (1, 2), (2,))
        leaving = measure(machine, Options()).leaving
        assert not leaving.counterexample or judge(machine, "no-starvation", leaving.counterexample)
        settled += leaving.verdict == "violated" and leaving.worst_wait is not None
        seen = longest_waits(machine, 15) if leaving.worst_wait else {}
        for need, wait in (leaving.worst_wait or {}).items():
            assert seen[need] >= 6 if wait is None else seen[need] == wait, (need, source)
    assert settled >= 8
