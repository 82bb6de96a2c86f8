"""The model key `service`: a class that hears of each arrival and end, and is asked to decide."""

import inspect
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from typing import Any

from schedproof.kernel.cpython.failure import MachineFault
from schedproof.kernel.cpython.hidden_inputs import HiddenInputScan
from schedproof.kernel.cpython.objects.keeper import Keeper
from schedproof.kernel.cpython.objects.serials import untagged
from schedproof.kernel.cpython.objects.trial import Counters, counters_of
from schedproof.project.suite.scopes import Pool
from schedproof.project.suite.stateful import (
    Build,
    as_policy,
    heeds_order,
    ids_in,
    in_sequence,
    refuse_set,
    with_tag,
    with_tags,
)
from schedspec import (
    Always,
    Cancel,
    Decision,
    Event,
    Job,
    Machine,
    NotLive,
    Policy,
    State,
    Tick,
    View,
    step,
)
from schedspec.machine import Eventually, Property
from schedspec.progress import work
from schedspec.rules import PLAIN

CALLS = {"schedule": (), "submit": ("job",), "finish": ("job",), "cancel": ("job",)}
Notice = tuple[str, Job]


def flaw_of(service: Any, *, cancels: bool) -> str | None:
    if not isinstance(service, type):
        return f"is a {type(service).__name__}, not a class"
    for name, arguments in CALLS.items():
        method, wanted = getattr(service, name, None), ", ".join(("self", *arguments))
        if name == "cancel" and not cancels:
            continue
        if not callable(method):
            return f"has no method {name}({wanted})"
        if inspect.iscoroutinefunction(method) or (
            arguments and inspect.isgeneratorfunction(method)
        ):
            return f"has a method {name} that does nothing until it is awaited or gone through"
        if inspect.isfunction(inspect.getattr_static(service, name)):
            try:
                inspect.signature(method).bind("self", *arguments)
            except TypeError:
                return f"has a method {name} that does not take ({wanted})"
    return None


def served(
    create: Callable[[int], Any],
    under: Callable[..., Machine[Any, Any]],
    pool: Pool,
    checks: object,
) -> tuple[Policy, Callable[..., Machine[Any, Any]]]:
    """The policy to simulate, and the machine for a pool. `under` builds one under a policy."""

    @cache
    def keeper_for(gpus: int) -> Keeper:
        return _with_counters(create(gpus), checks, partial(under, pool, is_bare=True))

    def build(pool: Pool, overlooked: Sequence[str] = ()) -> Machine[Any, Any]:
        return _machine(keeper_for(pool.gpus), partial(under, pool, overlooked=overlooked))

    catch_up = partial(_catch_up, cache(lambda gpus: _keeper(create(gpus), (), {})))
    return as_policy(catch_up, keeper_for(pool.gpus), ()), build


def _keeper(service: Any, checks: object, counters: Counters) -> Keeper:
    cls = type(service)
    entries = [getattr(cls, name) for name in CALLS if hasattr(cls, name)]
    return Keeper(service, entries, counters, checks)


def _with_counters(service: Any, checks: object, build: Build) -> Keeper:
    keeper = partial(_keeper, service, checks)
    plain = keeper({})
    if not HiddenInputScan(plain.code).complaints:
        with suppress(MachineFault):  # The engines will say what is wrong.
            return keeper(counters_of(lambda counters: _machine(keeper(counters), build)))
    return plain


def _machine(keeper: Keeper, build: Build) -> Machine[Any, Any]:
    """The object is the machine's memory."""
    decide = partial(_schedule, needs_order=heeds_order(build))
    machine = build(as_policy(decide, keeper, keeper.initial))
    assert isinstance(machine.step, partial)
    properties = {name: _shown_object(keeper, rule) for name, rule in machine.properties.items()}
    own_step = partial(service_step, keeper, **machine.step.keywords)
    return replace(machine, step=own_step, properties=properties)


def _shown_object(keeper: Keeper, rule: Property) -> Property:
    if not isinstance(rule, Always | Eventually):
        return rule
    asking = {part: each for part, each in vars(rule).items() if each and takes_object(each)}
    shown: dict[str, Any] = {part: _with_object(keeper, each) for part, each in asking.items()}
    return replace(rule, **shown)


def service_step(keeper: Keeper, state: State, event: Event, **settings: Any) -> State:
    """The reference step, after which the service hears of the jobs that came or went."""
    after = step(state, event, **settings)
    notices = _notices(state.jobs, after.jobs, partial(_left_at, event))
    if not notices:
        return after
    _, memory = keeper.call(after.memory, partial(_tell, notices), ids_in(after))
    return replace(after, memory=memory)


def _notices(
    before: Sequence[Job], now: Sequence[Job], left: Callable[[Job], Notice]
) -> list[Notice]:
    old, new = set(before), set(now)
    gone = [left(job) for job in before if job not in new]
    return gone + [("submit", job) for job in now if job not in old]


def _left_at(event: Event, job: Job) -> Notice:
    """Only a tick takes time, and only one, however much work was left."""
    if isinstance(event, Cancel):
        return "cancel", job
    if isinstance(event, Tick):
        return "finish", replace(_worked_off(job)[1], age=job.age + 1)
    return "finish", replace(job, remaining=0)


def _worked_off(job: Job) -> Notice:
    return "finish", work(job, 1, PLAIN, job.remaining)


def _tell(notices: Sequence[Notice], service: Any) -> None:
    for call, job in notices:
        getattr(service, call)(with_tag(job))


def _schedule(keeper: Keeper, view: View, memory: Any, *, needs_order: bool) -> Decision:
    run, after = keeper.call(memory, partial(_chosen, view, needs_order=needs_order), ids_in(view))
    return Decision(run, memory=after)


def _chosen(view: View, service: Any, *, needs_order: bool = False) -> list[Job]:
    answer = service.schedule()
    if not isinstance(answer, Iterable):
        raise NotLive(f"schedule() returned {answer!r}, not a list of ids")
    if needs_order:
        refuse_set(answer)
    ids, live = list(map(untagged, in_sequence(answer))), [job.id for job in view.jobs]
    for each in ids:
        if not isinstance(each, int) or type(each) is bool or each not in live:
            raise NotLive(f"schedule() returned {each!r}, which is not the id of a live job")
    return [view.jobs[live.index(each)] for each in ids]


def _catch_up(keeper_for: Callable[[int], Keeper], _: Keeper, view: View, memory: Any) -> Decision:
    """The simulator calls only a policy, so the service hears of jobs just before it decides."""
    gpus, frozen, known = memory or (view.gpus, keeper_for(view.gpus).initial, ())

    def ask(service: Any) -> list[Job]:
        _tell(_notices(known, view.jobs, _worked_off), service)
        return _chosen(view, service)

    run, after = keeper_for(gpus).call(frozen, ask, ids_in(view))
    return Decision(run, memory=(gpus, after, tuple(view.jobs)))


def takes_object(predicate: Callable[..., Any]) -> bool:
    """An invariant or goal of a service is a function of (state) or of (state, service)."""
    with suppress(TypeError, ValueError):
        if names_object(predicate):
            return True
        match list(inspect.signature(predicate).parameters.values()):
            case [_, second, *_] if second.default is second.empty or second.name == "service":
                return second.kind in (second.POSITIONAL_ONLY, second.POSITIONAL_OR_KEYWORD)
    return False


def names_object(predicate: Callable[..., Any]) -> bool:
    """Whether it has an optional `service` that a second argument would not fill."""
    parameters = inspect.signature(predicate).parameters
    named = parameters.get("service")
    if named is None or named.default is not None or named.kind is named.POSITIONAL_ONLY:
        return False
    return named.kind is named.KEYWORD_ONLY or list(parameters).index("service") > 1


def _with_object(keeper: Keeper, predicate: Callable[..., Any]) -> Callable[[State], Any]:
    by_name = names_object(predicate)

    def invariant(state: State) -> Any:
        ask = partial(predicate, with_tags(state))
        return keeper.look(state.memory, (lambda own: ask(service=own)) if by_name else ask)

    vars(invariant).update(__signature__=inspect.signature(invariant), __wrapped__=predicate)
    return invariant


def settings_in(own_step: object) -> dict[str, Any]:
    """The policy, rules and watch that a machine's step hands to the reference one, if it does."""
    is_ours = isinstance(own_step, partial) and own_step.func in (step, service_step)
    return dict(own_step.keywords) if is_ours else {}  # type: ignore[attr-defined]
