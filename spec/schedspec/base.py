"""The reference scheduler under one policy, in the form that the engines check."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from schedspec.environment import assumptions_of, can_happen, enabled_in, events_of, is_repair
from schedspec.events import Event, Submit, Tick
from schedspec.grants import accept
from schedspec.machine import Family, Machine, NeverRaises, Property
from schedspec.moment import Monitor, muted, watching
from schedspec.premises import of_family, of_rules, of_scope, of_values
from schedspec.properties import NAMED_PROPERTIES, default_properties
from schedspec.properties.setting import CLASSES, Setting, Vacuous
from schedspec.properties.waste import idle_while_jobs_wait
from schedspec.records import Job, Layout, Policy, State
from schedspec.rules import PLAIN, Leases, Rules
from schedspec.scope import DISTURBANCES, Scope
from schedspec.transition import initial_state, step


def base_machine(
    policy: Policy,
    *,
    gpus: int,
    scope: Scope,
    rules: Rules = PLAIN,
    also: Sequence[str] | Mapping[str, Mapping[str, Any]] = (),
    own: Mapping[str, Property | Monitor] | None = None,
    by: str = "need",
    among: Mapping[str, Sequence[int]] | None = None,
    overlooked: Collection[str] = (),
) -> Machine[State, Event]:
    """`also` names properties to check besides the default ones, with their terms if they have any.

    `own` adds properties of yours. Waits are given `by` a field of the job, and are asked only of
    the jobs whose fields have the values in `among`. The properties in `overlooked` are not
    checked and end no run, but keep their notes. Raises ValueError if the parts do not fit.
    """
    rules = _completed(rules, gpus, scope)
    setting = Setting(gpus, rules, scope.requests, by, among or {})
    _refuse_misfits(gpus, scope, setting)
    checks = _checks(setting, also, own or {})
    monitors = {name: check for name, check in checks.items() if isinstance(check, Monitor)}
    watch, notes = watching(
        [muted(each) if name in overlooked else each for name, each in monitors.items()]
    )
    initial = replace(initial_state(gpus, policy=policy, rules=rules), notes=notes)
    premises = "".join(f", {clause}" for clause in of_rules(rules))
    if asked := [
        of_values(CLASSES[f], sorted({*some})) for f, some in setting.among.items() if some
    ]:
        premises += f"; waits asked of {' with '.join(asked)}"
    premises += "".join(f"; {name} {each.terms}" for name, each in monitors.items() if each.terms)
    assumptions = assumptions_of(scope)
    return Machine(
        initial=initial,
        events=events_of(scope, rules),
        step=partial(step, policy=policy, rules=rules, watch=watch),
        properties={
            name: NeverRaises(check.error) if isinstance(check, Monitor) else check
            for name, check in checks.items()
            if name not in overlooked
        },
        enabled=enabled_in(scope),
        tick=Tick(),
        live=lambda state: state.jobs,
        identity=lambda job: job.id,
        waits=_made_no_progress if rules.can_stall else lambda job: not job.running,
        job_class=setting.job_class,
        assumptions=assumptions,
        repairs=is_repair if assumptions else None,
        cost=idle_while_jobs_wait,
        max_live=scope.jobs,
        essential=frozenset({"need", "remaining", "running"}),
        scope=of_scope(gpus, scope, rules) + premises,
        family=_family(initial, scope, rules, premises),
    )


def _made_no_progress(job: Job) -> bool:
    return job.stalled or not job.running


def _completed(rules: Rules, gpus: int, scope: Scope) -> Rules:
    """With the rules that the scope's jobs and events call for."""
    if any(request.pinned for request in scope.requests):
        rules = replace(rules, pinning=True)
    if rules.leases is not None or "fail" in scope.events or "crash" in scope.events:
        rules = replace(rules, leases=rules.leases or Leases(), nodes=rules.nodes or (gpus,))
    return rules


def _refuse_misfits(gpus: int, scope: Scope, setting: Setting) -> None:
    rules, requests = setting.rules, setting.requests
    sizes = [min(request.need, request.duration) for request in requests]
    if min(gpus, scope.jobs, *sizes) < 1 or not requests:
        raise ValueError("gpus, jobs, needs and durations must be 1 or more, and no list empty")
    flaws = {
        f"the events must be among {', '.join(DISTURBANCES)}": set(scope.events) - {*DISTURBANCES},
        f"jobs fall into classes by {', '.join(CLASSES)}": {setting.by, *setting.among}
        - {*CLASSES},
        "a job names a tenant that there is not": rules.tenants
        and any(not 0 <= request.tenant < len(rules.tenants) for request in requests),
        "the guarantees come to more GPUs than there are": sum(t.guarantee for t in rules.tenants)
        > gpus,
        "jobs need host slots, so set slots": not rules.slots and any(r.slots for r in requests),
        "jobs have layouts, so set nodes": not rules.nodes
        and any(request.layout is not Layout.ANYWHERE for request in requests),
        "jobs have graces, so set eviction_delay": not rules.eviction_delay
        and any(request.grace for request in requests),
        "no job of the scope is among those that waits are asked of": not any(
            map(setting.concerns, requests)
        ),
    }
    if rules.admission is not None:
        queued = [queue.priority for queue in rules.admission.queues]
        flaws["two queues of admission have the same priority"] = len({*queued}) < len(queued)
    for flaw, applies in flaws.items():
        if applies:
            raise ValueError(flaw)


def _checks(
    setting: Setting,
    also: Sequence[str] | Mapping[str, Mapping[str, Any]],
    own: Mapping[str, Property | Monitor],
) -> dict[str, Property | Monitor]:
    checks: dict[str, Property | Monitor] = {**default_properties(setting)}
    for name in also:
        if name in NAMED_PROPERTIES:
            terms = also[name] if isinstance(also, Mapping) else {}
            try:
                checks[name] = NAMED_PROPERTIES[name](setting, **terms)
            except Vacuous as error:
                raise Vacuous(f"{name} {error}") from None
        elif name not in checks:
            raise ValueError(f"{name!r} is none of {', '.join([*checks, *NAMED_PROPERTIES])}")
    for name, check in own.items():
        if name in checks or name in NAMED_PROPERTIES:
            raise ValueError(f"{name!r} is the name of a built-in property")
        checks[name] = check
    errors = [check.error for check in checks.values() if isinstance(check, Monitor | NeverRaises)]
    if len(set(errors)) < len(errors):
        raise ValueError("each monitor needs an exception class of its own")
    return checks


def _family(
    initial: State, scope: Scope, rules: Rules, premises: str
) -> Family[State, Event] | None:
    """Any pool, need and duration. Nodes and kinds of job fix sizes, so they have no family."""
    if rules.has_nodes or scope.kinds or scope.allow is not None:
        return None
    _, _, priorities, estimates, tenants, deadlines, pinned, slots, _, graces = (
        scope.columns.values()
    )
    memory, notes, overruns, rejects = initial.memory, initial.notes, scope.overruns, rules.rejects
    least = max(sum(tenant.guarantee for tenant in rules.tenants), 1)

    kinds = tuple(dict.fromkeys(map(type, events_of(scope, rules))))

    def is_empty_pool(state: State) -> bool:
        is_empty = len(state.jobs) == 0 and state.next_id == 0 and state.wake_in == 0
        is_fresh = state.memory == memory and state.notes == notes and not state.crashed
        return state.gpus >= least and is_empty and is_fresh

    def fits_pool(state: State, event: Event) -> bool:
        if not isinstance(event, Submit):
            return isinstance(event, kinds) and can_happen(state, event)
        return (
            event.need >= 1
            and (rejects or event.need <= state.gpus)
            and event.duration >= 1
            and event.priority in priorities
            and event.estimate in estimates
            and (overruns or not 0 < event.estimate < event.duration)
            and event.tenant in tenants
            and event.deadline in deadlines
            and event.pinned in pinned
            and event.slots in slots
            and event.layout is Layout.ANYWHERE
            and event.grace in graces
        )

    scope_words = of_family(scope, rules, least) + premises
    is_elaborate = rules.can_stall or rules.eviction_delay > 0
    return Family(
        starts=is_empty_pool,
        enabled=fits_pool,
        scope=scope_words,
        accepts=accept,
        is_elaborate=is_elaborate,
    )
