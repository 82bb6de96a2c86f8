"""The sentences of the Kueue machine agree with the states, and keep to the property asked."""

import random
import re
from dataclasses import replace
from itertools import pairwise

import pytest

from schedproof.explain.story.telling import sentence
from schedproof.kernel.cpython.stepper import Stepper
from schedproof.kernel.findings import Run
from schedproof.kernel.replay.growing_run import Walk
from schedproof.kernel.replay.judge import judge
from schedproof.kernel.replay.lasso import LoopJudge
from schedspec import Always, Eventually
from schedspec.kueue import cohort_machine
from schedspec.kueue.records import Cycle, Phase, Release, Submit
from schedspec.kueue.settings import CHOICES, RULE_LISTS

WORKLOAD = r"(?:w\d+|a new workload) of \w"
EVICTION = rf"{WORKLOAD} evicts {WORKLOAD}(?:(?:, | and ){WORKLOAD})*"


def with_property(rule):
    queues = {"a": {"nominalQuota": 2, "needs": [2]}}
    return replace(cohort_machine(queues=queues, workloads=2), properties={"mine": rule})


def test_an_added_invariant_is_not_told_as_an_exceeded_quota():
    machine = with_property(Always(lambda state: len(state.workloads) < 2))
    run = Run(machine.initial, (Submit(0, 2), Submit(0, 2)))
    assert sentence(machine, judge(machine, "mine", run)) == "mine is false after 2 steps."


def test_an_added_goal_is_not_told_as_a_preemption_loop():
    machine = with_property(Eventually(lambda state: len(state.workloads) == 2))
    told = sentence(machine, judge(machine, "mine", Run(machine.initial, (Cycle(),), 0)))
    assert told.startswith("The goal of mine is never reached")


def lassos(seed):
    chance = random.Random(seed)
    queues = {
        name: {"nominalQuota": chance.randint(2, 3), "needs": chance.sample([1, 2, 3, 4], 2)}
        | {key: chance.choice(values) for key, values in list(CHOICES.items())[:3]}
        for name in "ab"
    }
    rules = chance.choice([(), *RULE_LISTS])
    machine = cohort_machine(queues=queues, workloads=4, priorities=(0, 1), fair_sharing=rules)
    submits = [event for event in machine.events if isinstance(event, Submit)]
    kinds = [submits, [Cycle()], [Cycle()], [Release(0), Release(0), Release(1)]]
    events = [chance.choice(chance.choice(kinds)) for _ in range(12)]
    lap = [Cycle(), *(chance.choice(chance.choice(kinds)) for _ in range(chance.randint(0, 6)))]
    if seed % 2:  # A preemption loop needs exits.
        lap += [Release(chance.randint(0, 1)), Cycle()]
    for name in list(machine.properties)[2:]:
        with Stepper(machine) as stepper:
            walk = Walk(stepper, machine.initial)
            walk.follow(events)
            violation = LoopJudge(stepper, name).repeat(walk, lap, 80).violation
        if violation:
            yield queues, machine, violation


def evictions(states):
    """By step, the workloads that stop running and have yet to exit."""
    for before, after in pairwise(states):
        running = [each for each in before.workloads if each.phase is Phase.RUNNING]
        yield from (w for w in after.workloads if w.phase is Phase.EXITING and w in running)


def check(queues, machine, violation):
    lap = violation.run.events[violation.run.loop :]
    states = list(violation.states[violation.run.loop :])
    for event in lap * 3:
        states.append(machine.step(states[-1], event))
    named = {f"w{each.id + 1}": each for state in states for each in state.workloads}
    told, _, fed = sentence(machine, violation).partition(" Cause: ")[0].rpartition(" This loop ")
    arriving = {"ab"[event.queue] for event in lap if isinstance(event, Submit)}
    assert set(re.findall(r"\b[ab]\b", fed)) == arriving and ("no fresh" in fed) != bool(arriving)
    for name, queue in re.findall(r"(w\d+) of (\w)", told):
        assert "ab"[named[name].queue] == queue
    for name, need, level in re.findall(r"(w\d+)[ \w]* \((\d+) GPUs?, priority (\d+)\)", told):
        assert (named[name].need, named[name].priority) == (int(need), int(level))

    def phases(name):
        """A KeyError if it ever leaves."""
        return {{w: w.phase for w in state.workloads}[named[name]] for state in states}

    loop = rf"Preemption can loop for ever: ({EVICTION}(?:, then {EVICTION})*), over and over, and "
    if found := re.fullmatch(loop + r"(?:no preemptor finishes|.* never to (.*))\.", told):
        victims = re.findall(r"w\d+", re.sub(rf"{WORKLOAD} evicts", "", found[1]))
        evicted = {
            each for each in evictions(states[: len(lap) + 1]) if each in states[0].workloads
        }
        assert {named[name] for name in victims} == evicted
        assert all(Phase.RUNNING not in phases(n) for n in re.findall(r"w\d+", found[2] or ""))
        return
    if found := re.match(r"(\w) does not get .* has (at least )?(\d+) of (\d+) GPUs unused", told):
        own = [[w for w in s.workloads if "ab"[w.queue] == found[1] and w.holds] for s in states]
        unused = {queues[found[1]]["nominalQuota"] - sum(w.need for w in each) for each in own}
        assert (min(unused), len(unused) > 1) == (int(found[3]), bool(found[2]))
        assert int(found[4]) == queues[found[1]]["nominalQuota"]
    else:
        assert re.match(r"w\d+ of \w \(.*\) never finishes: ", told), f"not recognised: {told}"
    (victim,) = re.findall(r"w\d+", told)
    assert (Phase.RUNNING in phases(victim)) == ("evicts it" in told)


@pytest.mark.parametrize(
    ("seeds", "least"), [(60, 5), pytest.param(3000, 200, marks=pytest.mark.slow)]
)
def test_every_number_and_workload_agrees_with_the_trace(seeds, least):
    found = [each for seed in range(seeds) for each in lassos(seed)]
    assert len(found) >= least
    for each in found:
        check(*each)
