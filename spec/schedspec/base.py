"""The reference scheduler under one policy, in the form that the engines check."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any

from schedspec.environment import assumptions_of, enabled_in, events_of, repairs_in
from schedspec.events import Event, Tick
from schedspec.family import family_of
from schedspec.features.leases import Leases
from schedspec.features.open_ended import ENDLESS, UNKNOWN, is_open_ended
from schedspec.features.preemption import Preemption
from schedspec.features.wake_ups import Decisions
from schedspec.fitting import completed, flaws_of_request, flaws_of_rules
from schedspec.machine import Machine, NeverRaises, Property
from schedspec.moment import Monitor, as_own, muted, watching
from schedspec.named import names_in
from schedspec.premises import of_rules, of_scope, of_values
from schedspec.properties import NAMED_PROPERTIES, RESERVED_NAMES, default_properties
from schedspec.properties.setting import CLASSES, Setting, Vacuous
from schedspec.properties.waste import idle_while_jobs_wait
from schedspec.records import Job, Policy, State
from schedspec.rules import PLAIN, Rules
from schedspec.scope import DISTURBANCES, FAILURES, Scope
from schedspec.transition import initial_state, step
from schedspec.words import in_unit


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
        of_values(CLASSES[f], sorted({*some}), rules) for f, some in setting.among.items() if some
    ]:
        premises += f"; waits asked of {' with '.join(asked)}"
    premises += "".join(f"; {name} {each.terms}" for name, each in monitors.items() if each.terms)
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
        assumptions=assumptions_of(scope),
        repairs=repairs_in(scope, rules),
        cost=None if rules.elastic else idle_while_jobs_wait,
        max_live=scope.jobs,
        essential=frozenset({"need", "remaining", "running"}),
        scope=in_unit(of_scope(gpus, scope, rules) + premises, rules.unit),
        family=family_of(initial, scope, rules, premises),
    )


def _made_no_progress(job: Job) -> bool:
    return job.stalled or not job.running


def _completed(rules: Rules, gpus: int, scope: Scope) -> Rules:
    """With the rules that the scope's jobs and events call for."""
    # The scheduler compares these by identity, so a model file's word would act as another.
    preemption, decisions = Preemption(rules.preemption), Decisions(rules.decisions)
    rules = replace(rules, preemption=preemption, decisions=decisions)
    if "fail" in scope.events or "crash" in scope.events:
        calm = scope.calm if scope.failures == "recur" else 0
        rules = replace(rules, leases=rules.leases or Leases(), calm=calm)
    return completed(rules, gpus, scope.requests)


def _refuse_misfits(gpus: int, scope: Scope, setting: Setting) -> None:
    rules, requests = setting.rules, setting.requests
    durations = [each.duration for each in requests if each.duration not in (UNKNOWN, ENDLESS)]
    if not requests or min(gpus, scope.jobs, *durations, *(each.need for each in requests)) < 1:
        raise ValueError("gpus, jobs, needs and durations must be 1 or more, and no list empty")
    own = [each for kind in scope.kinds or [scope] for each in vars(kind)["attributes"]]
    flaws = {
        f"the events must be among {', '.join(DISTURBANCES)}": set(scope.events) - {*DISTURBANCES},
        f"failures must be one of {', '.join(FAILURES)}": scope.failures not in FAILURES,
        "calm must be 1 or more": scope.calm < 1,
        'calm needs failures = "recur"': scope.calm > 1 and scope.failures != "recur",
        'nothing fails, so add "fail" to the events': "fail" not in scope.events
        and (scope.failing or (scope.failures != "stop" and "crash" not in scope.events)),
        "failing names a node that there is not": {*scope.failing} - {*range(len(rules.nodes))},
        "a crash cannot go with partial grants, elastic or growing jobs, or kinds of GPU": (
            rules.reshapes and "crash" in scope.events
        ),
        "all jobs must have attributes of the same names": (
            len({names_in(request.attributes) for request in requests}) > 1
        ),
        # True equals 1, and so one of the two jobs would be lost.
        "equal values of an attribute must be of one type": len({*own}) < len({*map(repr, own)}),
        "a job of unknown length may overrun its estimate, so leave out overruns = false": (
            not scope.overruns and any(is_open_ended(r) and r.estimate > 0 for r in requests)
        ),
        f"jobs fall into classes by {', '.join(CLASSES)}": {setting.by, *setting.among}
        - {*CLASSES},
        "a need that grows cannot say which jobs waits are asked of": (
            rules.growth and setting.among.get("need")
        ),
    }
    for flaw in chain(
        (flaw for flaw, applies in flaws.items() if applies),
        flaws_of_rules(rules, gpus),
        *(flaws_of_request(request, rules) for request in requests),
    ):
        raise ValueError(flaw)
    if not any(map(setting.concerns, requests)):
        raise ValueError("no job of the scope is among those that waits are asked of")


def _checks(
    setting: Setting,
    also: Sequence[str] | Mapping[str, Mapping[str, Any]],
    own: Mapping[str, Property | Monitor],
) -> dict[str, Property | Monitor]:
    checks: dict[str, Property | Monitor] = {**default_properties(setting)}
    for name in also:
        if name in own:
            continue
        if name in NAMED_PROPERTIES:
            terms = also[name] if isinstance(also, Mapping) else {}
            try:
                checks[name] = NAMED_PROPERTIES[name](setting, **terms)
            except Vacuous as error:
                raise Vacuous(f"{name} {error}") from None
        elif name not in checks:
            raise ValueError(f"{name!r} is none of {', '.join([*checks, *NAMED_PROPERTIES])}")
    for name, check in own.items():
        if name in checks or name in RESERVED_NAMES:
            raise ValueError(f"{name!r} is the name of a built-in property")
        checks[name] = as_own(check) if isinstance(check, Monitor) else check
    errors = [check.error for check in checks.values() if isinstance(check, Monitor | NeverRaises)]
    if len(set(errors)) < len(errors):
        raise ValueError("two properties name the same class of exception")
    return checks
