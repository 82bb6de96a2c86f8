"""Generated machines that copy, reorder and overwrite what was chosen late."""

from random import Random

import pytest

import programs
from schedproof.kernel import search
from schedproof.kernel.findings import Options
from schedproof.kernel.replay.judge import judge

SOURCE = """
from dataclasses import dataclass, replace
from itertools import product
from schedspec import Always, Drains, EveryJobLeaves, Machine, NeverRaises, Serial

@dataclass(frozen=True)
class Parcel:
    id: Serial
    size: int
    fuel: int
    spare: int

@dataclass(frozen=True)
class Depot:
    parcels: tuple[Parcel, ...] = ()
    last: int | None = None
    next_id: Serial = 0

@dataclass(frozen=True)
class Put:
    size: int
    fuel: int

def step(depot, event):
    if isinstance(event, Put):
        new = Parcel(depot.next_id, event.size, event.fuel, {spare})
        return replace(depot, parcels={arrival}, next_id=depot.next_id + 1)
    parcels, last = list(depot.parcels), depot.last
    if len(parcels) > 1:
        {shuffle}
    if parcels:
        head = parcels[0]
        if {leaves}:
            del parcels[0]
            last = {last}
        else:
            parcels[0] = replace(head, fuel=max(head.fuel - 1, 0))
    return replace(depot, parcels=tuple(parcels), last=last)

machine = Machine(
    initial=Depot(),
    events=("tick", *(Put(*ask) for ask in product((1, 2, 3), (1, 2)))),
    step=step,
    enabled=lambda depot, event: event == "tick" or len(depot.parcels) < 3 and {enabled},
    tick="tick",
    live=lambda depot: depot.parcels,
    identity=lambda parcel: parcel.id,
    job_class=lambda parcel: {job_class},
    properties={{
        "calm": NeverRaises(),
        "tidy": Always(lambda depot: {invariant}),
        "empties": Drains(),
        "fair": EveryJobLeaves(),
    }},
)
"""
OPTIONS = {
    "spare": ["0", "event.size", "event.fuel"],
    "arrival": ["(*depot.parcels, new)"] * 3 + ["(new, *depot.parcels)"],
    "shuffle": [
        "pass",
        "parcels.reverse()",
        "parcels.append(parcels.pop(0))",
        "parcels[0] = replace(parcels[0], spare=parcels[1].size)",
        "parcels[1] = replace(parcels[1], size=parcels[1].spare)",
        "parcels[-1] = replace(parcels[-1], size=2)",
        "parcels.pop()",
    ],
    "leaves": [
        "head.fuel <= 1",
        "head.fuel == 0",
        "head.fuel < head.size",
        "head.spare != head.size or head.fuel < 2",
        "head.size < 4",
        "head.size != last",
    ],
    "last": ["None", "head.size", "head.spare"],
    "enabled": ["True"] * 3 + ["event.size != depot.last"],
    "job_class": ["parcel.size", "parcel.size", "parcel.fuel", "parcel.size % 2", "0"],
    "invariant": ["True"] * 4 + ["depot.last != 3", "all(p.spare < 3 for p in depot.parcels[:1])"],
}


def compare(seed):
    random = Random(seed)
    source = SOURCE.format(**{name: random.choice(forms) for name, forms in OPTIONS.items()})
    machine = programs.compiled(source, f"depot {seed}")["machine"]
    reduced, plain = (
        search.check(machine, list(machine.properties), Options(reduce=reduce))
        for reduce in (True, False)
    )
    for left, right in zip(reduced, plain, strict=True):
        assert (left.verdict, left.worst_wait) == (right.verdict, right.worst_wait), source
        assert not left.notes, source
        assert not left.counterexample or judge(machine, left.property, left.counterexample), source
    return reduced[0].states < plain[0].states


def test_generated_machines():
    assert sum(map(compare, range(8))) >= 1


@pytest.mark.slow
def test_many_generated_machines():
    assert sum(map(compare, range(8, 200))) >= 30
