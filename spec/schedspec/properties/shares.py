"""Tenants get what they are due."""

from collections.abc import Callable

from schedspec.features.tenants import ROOT, lineage
from schedspec.moment import Breach, Moment, Monitor
from schedspec.properties.setting import Setting, require, yielding, yields
from schedspec.records import Job, View
from schedspec.tenants import entitlements, usage
from schedspec.words import counted


class UnfairShare(Breach):
    pass


class NotReclaimed(Breach):
    pass


def fair_share(
    setting: Setting, *, deviation: int = 0, lag: int = 0, yields_after: int | None = None
) -> Monitor:
    """No tenant is short of its entitlement, less `deviation`, for over `lag` ticks in a row."""
    require(len({request.tenant for request in setting.requests}) > 1, "only one tenant has jobs")
    require(len(setting.rules.tenants) > 1, "there are no tenants")
    least = min(request.need for request in setting.requests)
    require(least <= setting.gpus - deviation, "no job fits in the pool less the deviation")

    def due(view: View) -> list[int]:
        return [gpus - deviation for gpus in entitlements(view)]

    terms = f"within {counted(deviation, 'GPU')} and {counted(lag, 'tick')}"
    terms = "of tenants without children " * _is_tree(setting) + terms
    return _shortfall(
        setting, UnfairShare, "its tenant's entitlement", due, lag, yields_after, terms
    )


def reclaim(setting: Setting, *, ticks: int = 0, yields_after: int | None = None) -> Monitor:
    """No tenant is short of its guarantee for more than `ticks` in a row.

    The jobs of a tenant with children are those of all the tenants below it.
    """
    tenants = setting.rules.tenants
    covered = tenants and any(
        request.need <= tenants[each].guarantee
        for request in setting.requests
        for each in lineage(tenants, request.tenant)
    )
    require(covered, "no job fits in its tenant's guarantee")

    def due(view: View) -> list[int]:
        return [tenant.guarantee for tenant in view.tenants]

    terms = f"within {counted(ticks, 'tick')}"
    noun, owed = "its tenant's guarantee", _owed
    if _is_tree(setting):
        noun, owed = "the guarantee of its tenant or of one above that", owed_below
    return _shortfall(setting, NotReclaimed, noun, due, ticks, yields_after, terms, owed)


def _is_tree(setting: Setting) -> bool:
    return any(tenant.parent != ROOT for tenant in setting.rules.tenants)


def _owed(moment: Moment, tenant: int, gpus: int) -> list[Job]:
    """A tenant is short if one of its waiting jobs fits in what it is due and does not use."""
    unused = gpus - usage(tenant, moment.holding)
    if moment.rules.elastic:
        unused -= sum(job.extra for job in moment.holding if job.tenant == tenant)
    return [job for job in moment.waiting if job.tenant == tenant and job.need <= unused]


def owed_below(moment: Moment, tenant: int, gpus: int) -> list[Job]:
    """As `_owed`, of a tenant and all below it together."""
    subtree = [tenant]
    for index, each in enumerate(moment.rules.tenants):
        if each.parent in subtree:
            subtree.append(index)
    unused = gpus - sum(job.need + job.extra for job in moment.holding if job.tenant in subtree)
    return [job for job in moment.waiting if job.tenant in subtree and job.need <= unused]


def _shortfall(
    setting: Setting,
    error: type[Breach],
    noun: str,
    due: Callable[[View], list[int]],
    lag: int,
    yields_after: int | None,
    terms: str,
    owed_to: Callable[[Moment, int, int], list[Job]] = _owed,
) -> Monitor:
    require(yields_after is None or yields_after > lag, "it would yield before its time is up")
    how_long = f", of which it has been short for over {counted(lag, 'tick')}" if lag else ""
    words = f"{{}} waits, though it fits in {noun}{how_long}"

    def observe(moment: Moment, short_for: tuple[int, ...]) -> tuple[int, ...]:
        is_excused = yields(moment, yields_after) or not moment.is_healthy
        counts = []
        for tenant, gpus in enumerate(due(moment.view)):
            owed = [] if is_excused else owed_to(moment, tenant, gpus)
            if owed and short_for[tenant] >= lag:
                raise error(words, owed[0].id)
            counts.append(short_for[tenant] + 1 if owed else 0)
        return tuple(counts)

    start = (0,) * len(setting.rules.tenants)
    return Monitor(error, observe, start, f"{terms} {yielding(yields_after)}".strip())
