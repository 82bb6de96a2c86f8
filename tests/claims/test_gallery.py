"""The gallery's rules on the scenarios of the reports at full size, with the jobs that stay."""

from pathlib import Path

import pytest

from schedproof.project.suite.assembly import assemble
from schedproof.project.suite.model import read_model
from schedspec import Preemption, Rules, Submit, Tenant, Tick, initial_state, step

ROOT = Path(__file__).parents[2]
GALLERY = ROOT / "models/gallery"
FAULTY = sorted(path.stem for path in GALLERY.glob("*.toml") if "repaired" not in path.stem)


def job(tenant, need, priority=0):
    return Submit(need, 1_000, priority, tenant=tenant)


def late_states(model, gpus, tenants, first, then):
    """Ticks 21 to 40 after the jobs `then` join those that were started `first`."""
    with assemble(read_model(GALLERY / f"{model}.toml")) as assembly:
        policy = assembly.machine.step.keywords["policy"]
        rules = Rules(tenants=tenants, preemption=Preemption.RESTART, eviction_delay=1)
        states = [initial_state(gpus, policy=policy, rules=rules)]
        for event in (*first, *[Tick()] * len(first), *then, *[Tick()] * 40):
            states.append(step(states[-1], event, policy=policy, rules=rules))
    return states[-20:]


def quotas(*guarantees, weight=1):
    return tuple(Tenant(weight, guarantee) for guarantee in guarantees)


LOOPS = {
    "kueue-2821": (10, quotas(0, 5, 5), [job(0, 4, 1), job(1, 4, 2)], [job(1, 4, 2)]),
    "kueue-6774": (8, quotas(0, 0, weight=0), [job(0, 4)] * 2, [job(1, 4)]),
    "kueue-7101": (9, quotas(5, 0), [job(1, 2)] * 4, [job(0, 6), job(0, 5)]),
    "volcano-3729": (11, quotas(5, 5), [job(0, 2)] * 5, [job(1, 2)] * 5),
}


@pytest.mark.parametrize("model", LOOPS)
def test_evictions_go_on_until_the_rule_is_repaired(model):
    def schedules(name):
        states = late_states(name, *LOOPS[model])
        return {tuple(job.running for job in state.jobs) for state in states}

    assert len(schedules(model)) > 1
    assert len(schedules(f"{model}-repaired")) == 1


def test_rounding_stops_a_reclaim_part_way():
    scenario = 1_200, quotas(600, 600, weight=300), [job(0, 100)] * 10, [job(1, 500)]
    assert not late_states("kueue-6577", *scenario)[-1].jobs[-1].running
    assert late_states("kueue-6577-repaired", *scenario)[-1].jobs[-1].running


def test_each_fault_has_a_repair_in_the_same_scope_a_trace_and_a_row_in_the_docs():
    page = (ROOT / "docs/findings/gallery.md").read_text()
    assert len(FAULTY) == 12
    for name in FAULTY:
        faulty = read_model(GALLERY / f"{name}.toml")
        (repaired,) = map(read_model, faulty.fixed_by)
        (broken,) = faulty.expect
        assert (repaired.pool, repaired.properties) == (faulty.pool, faulty.properties)
        assert not repaired.expect
        assert (ROOT / f"counterexamples/{name}.{broken}.itf.json").is_file()
        assert f"`{name}`" in page
