import pytest

# A lift: calls wait at floors until it comes by. Nothing here is a job, a GPU or a policy.
LIFT = """
from dataclasses import dataclass, replace

from schedspec import Always, EveryJobLeaves, Machine, NeverRaises

MOVE = -1


@dataclass(frozen=True)
class Lift:
    floor: int = 0
    calls: tuple[int, ...] = ()


def lift(*, top: int = 3, roof: int = 3, newest_first: bool = False) -> Machine[Lift, int]:
    def step(state: Lift, event: int) -> Lift:
        if event != MOVE:
            return replace(state, calls=(*state.calls, event))
        if not state.calls:
            return state
        goal = state.calls[-1] if newest_first else state.calls[0]
        floor = state.floor + (1 if goal > state.floor else -1 if goal < state.floor else 0)
        return Lift(floor, tuple(call for call in state.calls if call != floor))

    def in_shaft(state: Lift) -> bool:
        return 0 <= state.floor <= roof and all(0 <= call <= top for call in state.calls)

    return Machine(
        initial=Lift(),
        events=(MOVE, *range(top + 1)),
        enabled=lambda state, event: event == MOVE or event not in state.calls,
        step=step,
        tick=MOVE,
        live=lambda state: state.calls,
        max_live=top + 1,
        properties={
            "no-crash": NeverRaises(),
            "in-shaft": Always(in_shaft),
            "served": EveryJobLeaves(),
        },
        scope=f"{top + 1} floors",
    )


standard = lift()
"""


def verify(project, engine, params="", machine="lift"):
    project.write("lift.py", LIFT)
    project.write("m.toml", f'machine = "lift.py:{machine}"\n[params]\n{params}')
    return project.run("verify", "m.toml", "--json", "--engine", engine)


@pytest.mark.parametrize(
    ("engine", "safety", "liveness"),
    [("explore", "holds", "holds"), ("prove", "holds", "unknown"), ("fuzz", "tested", "tested")],
)
def test_a_sound_lift(project, engine, safety, liveness):
    ran = verify(project, engine, machine="standard")
    assert ran.verdicts == {"no-crash": safety, "in-shaft": safety, "served": liveness}
    assert ran.status == 0


@pytest.mark.parametrize(
    ("engine", "params", "broken"),
    [
        *((engine, "roof = 2", "in-shaft") for engine in ("explore", "prove", "fuzz")),
        *((engine, "newest_first = true", "served") for engine in ("explore", "fuzz")),
    ],
)
def test_a_faulty_lift(project, engine, params, broken):
    ran = verify(project, engine, params)
    assert (ran.status, ran.verdicts[broken]) == (1, "violated")
    assert project.run("replay", ran.of(broken)["trace"]).status == 0


@pytest.mark.parametrize(
    ("machine", "said"),
    [
        ("3", "not a schedspec.Machine"),
        ("replace(standard, properties={})", "has no properties"),
        ("replace(standard, events=())", "has no events"),
        ("replace(standard, tick=None)", "needs a tick, for the property 'served'"),
        ("replace(standard, initial=[])", "needs immutable states"),
        ("replace(standard, properties={'p': len})", "is no Always"),
        ("replace(standard, live=lambda state: state.absent)", "AttributeError"),
    ],
)
def test_a_machine_that_breaks_the_rules_is_bad_input(project, machine, said):
    project.write("lift.py", f"{LIFT}\nbad = {machine}")
    ran = project.explore(project.write("m.toml", 'machine = "lift.py:bad"'))
    assert ran.status == 2
    assert said in ran.err
