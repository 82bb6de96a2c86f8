"""Whatever the judge takes for an endless loop must outlast every constant in the policy."""

import random

import pytest

from schedproof.kernel.replay.judge import judge
from schedspec import Preemption, Tick
from specimens import pool, run_of

SCORES = (
    lambda job, c: job.priority * c + job.waited,
    lambda job, c: job.priority + job.waited / c,
    lambda job, c: job.priority * 9 + min(job.waited, c),
    lambda job, c: job.priority + 2 * (job.waited == c),
    lambda job, c: job.priority + 2 * (job.waited % c == c - 1),
    lambda job, c: job.priority + job.waited // c,
    lambda job, c: job.priority + 2 * (job.id == c),
    lambda job, c: job.priority - job.waited * c,
    lambda job, c: job.waited * job.need - c * job.remaining,
)


def scored(score, constant):
    def policy(view):
        free, run = view.gpus, []
        for job in sorted(view.jobs, key=lambda job: -score(job, constant)):
            if job.need <= free:
                run.append(job)
                free -= job.need
        return run

    return policy


def outlasts(machine, violation, laps):
    state = violation.states[-1]
    for event in violation.run.events[violation.run.loop :] * laps:
        if not machine.enabled(state, event):
            return False
        state = machine.step(state, event)
    return any(job.id == violation.victim for job in state.jobs)


@pytest.mark.parametrize("attempts", [250, pytest.param(2000, marks=pytest.mark.slow)])
def test_confirmed_lassos_go_on(attempts):
    draw, confirmed, refused = random.Random(attempts), 0, 0
    for _ in range(attempts):
        policy = scored(draw.choice(SCORES), draw.choice((2, 5, 23, 90)))
        preemption = draw.choice(list(Preemption))
        machine = pool(policy, 2, 3, (1, 2), (1, 2), (0, 1), preemption=preemption)
        victim, rival = draw.choices(machine.events[1:], k=2)
        loop = draw.choice(([rival, Tick()], [rival, Tick(), Tick()], [Tick(), Tick()]))
        run = run_of(machine, [victim, rival, Tick()], loop)
        violation = judge(machine, "no-starvation", run)
        assert violation is None or outlasts(machine, violation, 300), run
        confirmed += violation is not None
        refused += violation is None
    assert min(confirmed, refused) > attempts // 50
