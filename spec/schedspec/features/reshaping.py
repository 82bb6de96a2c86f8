"""On nodes, the leases of a job follow its share as that changes, and may move between kinds."""

from collections.abc import Sequence
from dataclasses import replace

from schedspec.decision import view_of
from schedspec.features.eviction import in_turn, nominate
from schedspec.features.leases import covered, issue, release, revoke
from schedspec.features.nodes import Layout, Lease
from schedspec.features.pinning import keep_pinned_share
from schedspec.features.shares import share_of, with_share
from schedspec.placement import as_leases, free_gpus, leased, less, named_place, place
from schedspec.records import Job, State, View
from schedspec.rules import Rules


def reshape(
    state: State, chosen: list[int], places: Sequence[Lease], rules: Rules
) -> tuple[State, list[int]]:
    """All jobs give up what they are not to keep, and then each takes what it lacks, or nothing."""
    view = view_of(state, rules)
    for job in view.jobs:
        state = _lease(state, job, _kept(view, job, share_of(job, chosen), places, rules), rules)
    in_order = in_turn(state, chosen) + [job for job in view.jobs if job.held > 0]
    for job in sorted(in_order, key=lambda job: not _is_named(job, places)):
        now = view_of(state, rules)
        state = _lease(state, job, _filled(now, job, share_of(job, chosen), places), rules)
    has = [sum(leased(view, job, state.leases)) for job in view.jobs]
    pairs = list(zip(view.jobs, has, strict=True))
    started = [job.id for job, gpus in pairs if job.id in chosen and gpus >= job.need]
    if not rules.partial_grants:
        state = revoke(state, [job.id for job in view.jobs if job.id not in started], rules)
    # A job that is sent where there is no room loses its GPUs, though the policy chose it.
    for job in view.jobs if rules.pinning else ():
        least = min(sum(leased(view, job, view.leases)), share_of(job, chosen))
        keep_pinned_share(job, sum(leased(view, job, state.leases)), least)
    state = replace(state, jobs=tuple(with_share(job, gpus, rules) for job, gpus in pairs))
    return nominate(state, chosen, started), [job for job in chosen if job in started]


def _is_named(job: Job, places: Sequence[Lease]) -> bool:
    return any(lease.job == job.id for lease in places)


def _kept(view: View, job: Job, share: int, places: Sequence[Lease], rules: Rules) -> list[int]:
    """What it keeps of each node. Unless it is placed anew, it gives up the last nodes first."""
    has = leased(view, job, view.leases)
    if share > 0 and _is_named(job, places):
        asked = named_place(view, replace(job, need=share), places)
        return [min(own, wanted) for own, wanted in zip(has, asked, strict=True)]
    if share > 0 and not rules.resizes:
        return has
    return [max(min(gpus, share - sum(has[:node])), 0) for node, gpus in enumerate(has)]


def _filled(view: View, job: Job, share: int, places: Sequence[Lease]) -> list[int]:
    """Its whole share by node if there is room for that, and else what it has."""
    has, free = leased(view, job, view.leases), free_gpus(view, view.jobs)
    if _is_named(job, places):
        asked = leased(view, job, places)
        return asked if min(less(free, less(asked, has))) >= 0 else has
    if sum(has) >= share:
        return has
    if job.layout is Layout.ONE_NODE and sum(has) > 0:
        free = [left if own > 0 else 0 for left, own in zip(free, has, strict=True)]
    more = place(view, replace(job, need=share - sum(has)), free)
    return [own + new for own, new in zip(has, more, strict=True)] if len(more) > 0 else has


def _lease(state: State, job: Job, by_node: list[int], rules: Rules) -> State:
    """A lease that keeps its size stands. Any other ends, and is granted anew."""
    ended = [
        each for each in state.leases if each.job == job.id and each.gpus != by_node[each.node]
    ]
    state = release(state, ended, rules)
    return issue(
        state, [new for new in as_leases(job, by_node) if not covered(new, state.leases)], rules
    )
