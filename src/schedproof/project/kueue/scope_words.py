"""What a scope covers and what it does not, for the line beside each verdict."""

from collections.abc import Iterator, Sequence

from schedproof.project.kueue.cohorts import name_list, usable_queues
from schedproof.project.kueue.scope import Choice
from schedproof.project.kueue.sizes import largest
from schedspec.kueue.amounts import quantity
from schedspec.kueue.quota import ceiling
from schedspec.kueue.tree import UNLIMITED, Layout
from schedspec.words import braced, counted, listed

_MOST_SIZES = 8


def clauses(
    layout: Layout,
    choices: Sequence[Choice],
    twins: Sequence[int],
    *,
    can_fill: bool,
    has_all: bool,
) -> Iterator[str]:
    priorities = {kind.priority for choice in choices for kind in choice.kinds}
    covered = set().union(*(_covered(choice, twins) for choice in choices))
    yield f"{'every size' if has_all else 'chosen sizes'} in {_runs(choices)}"
    yield f"priorities {braced(sorted(priorities))}" + ", which cannot fill the cohort" * (
        not can_fill
    )
    if idle := [layout.queues[queue] for queue in usable_queues(layout) if queue not in covered]:
        yield f"no workloads in {name_list(idle)}"
    unlimited = [
        f"{resource} in {flavor}"
        for number, (resource, flavor) in enumerate(layout.slots)
        if any(ceiling(layout.tree, queue, number) >= UNLIMITED // 2 for queue in covered)
    ]
    if unlimited:
        yield f"unlimited {name_list(unlimited)}"


def _covered(choice: Choice, twins: Sequence[int]) -> set[int]:
    """A queue counts if it has workloads, or if a calm part has enough twins to stand for it."""
    own = {kind.queue for kind in choice.kinds}
    before = [0] * len(twins)
    for queue, twin in enumerate(twins):
        before[queue] = before[twin] + (twin in own) if twin >= 0 else 0
    return own | {
        q for q, count in enumerate(before) if choice.is_calm and count >= choice.workloads
    }


def has_every_size(layout: Layout, choices: Sequence[Choice]) -> bool:
    """Whether one part has every run of every request that could fit, wherever any part has one."""
    kinds = {kind for choice in choices for kind in choice.kinds}
    tops = (largest(layout, queue, layout.resources[0]) for queue in {k.queue for k in kinds})
    count = sum(tops) * len({kind.priority for kind in kinds})
    whole = Choice(max(each.workloads for each in choices), tuple(kinds))
    is_all = len(layout.resources) == 1 and len(kinds) == count
    return is_all and any(each.covers(whole) for each in choices)


def _runs(choices: Sequence[Choice]) -> str:
    def said(is_calm: bool) -> str:
        groups: dict[int, list[int]] = {}
        for choice in sorted(choices, key=lambda each: -each.workloads):
            if choice.is_calm == is_calm:
                groups.setdefault(choice.workloads, []).append(len(choice.kinds))
        return listed(
            f"{live if place else counted(live, 'live workload')} of {'+'.join(map(str, counts))}"
            + ("" if place else " kind" + "s" * (counts != [1]))
            for place, (live, counts) in enumerate(groups.items())
        )

    runs = {"every run of up to": said(False), "calm runs of": said(True)}
    return ", and ".join(f"{which} {words}" for which, words in runs.items() if words)


def sizes_tried(layout: Layout, choices: Sequence[Choice]) -> str:
    def said(resource: int) -> str:
        name = layout.resources[resource]
        amounts = sorted({k.request[resource] for each in choices for k in each.kinds} - {0})
        texts = [quantity(name, amount) for amount in amounts]
        if len(amounts) > 2 and amounts[-1] - amounts[0] == len(amounts) - 1:
            return f"{name} {texts[0]} to {texts[-1]}"
        if len(amounts) > _MOST_SIZES:
            return f"{name} in {len(amounts)} sizes from {texts[0]} to {texts[-1]}"
        return f"{name} {braced(texts)}" if texts else f"no {name}"

    return "; ".join(map(said, range(len(layout.resources))))
