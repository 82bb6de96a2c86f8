"""Machines whose states the native search once took for others."""

import pytest

from schedproof.kernel import search
from schedproof.kernel.cpython.failure import MachineFault
from schedproof.kernel.findings import Options
from schedspec import EveryJobLeaves, Machine


def test_namesakes_in_the_first_state_hide_no_arrival():
    def step(jobs, event):
        if event:
            return tuple(job for job in jobs if job != 1)
        return (1, 2) if jobs == (1, 1) else jobs

    machine = Machine(
        initial=(1, 1),
        events=(0, 1),
        tick=1,
        step=step,
        live=lambda jobs: jobs,
        properties={"leaves": EveryJobLeaves()},
    )
    with pytest.raises(MachineFault, match="same identity"):
        search.check(machine, ["leaves"], Options())
