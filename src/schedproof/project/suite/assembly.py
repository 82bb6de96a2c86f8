"""Builds the machine that a model describes."""

import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import schedspec
from schedproof.inputs import nearest
from schedproof.kernel.cpython.hidden_inputs import HiddenInputScan
from schedproof.kernel.cpython.lasting import Lasting
from schedproof.project.external.conformance import conforming
from schedproof.project.suite.asked_properties import missing_term, own_property, predicate
from schedproof.project.suite.commands import CONFORMS, is_command, name_of, standard_in, started
from schedproof.project.suite.discovery import import_folders
from schedproof.project.suite.imports import UserCode
from schedproof.project.suite.late_binding import same_by_late_binding
from schedproof.project.suite.located_toml import Entry
from schedproof.project.suite.machine_flaws import flaw_in, late_binding_flaw
from schedproof.project.suite.model import Model, Pool
from schedproof.project.suite.own_monitors import monitors_in, with_strict_monitors
from schedproof.project.suite.parameters import params_for
from schedproof.project.suite.references import (
    Given,
    blamed_on_user,
    refuse_borrowed_modules,
    resolve,
)
from schedproof.project.suite.services import flaw_of, served
from schedproof.project.suite.stateful import (
    is_reached_by,
    keeper_in,
    with_memory_kept,
    with_object_kept,
)
from schedproof.project.suite.twins import Twins, twins_of
from schedspec import Machine
from schedspec.fitting import completed
from schedspec.machine import Always, Liveness, NeverRaises
from schedspec.params import BadParam
from schedspec.policies import BUILT_IN
from schedspec.properties import NAMED_PROPERTIES

if TYPE_CHECKING:
    from schedproof.project.kueue.machine import CohortCheck

_Build = Callable[..., Machine[Any, Any]]
_USE_A_SERVICE = "Make the policy a `service`, whose invariants are given the object"


@dataclass(frozen=True)
class Assembly:
    """A model with its Python loaded."""

    model: Model
    machine: Machine[Any, Any]
    policy: schedspec.Policy | None
    build: _Build | None = None
    observers: tuple[str, ...] = ()
    """The monitors, invariants and `conforms`. They end a run that could itself go on."""
    twins: Twins | None = None
    twin_policy: schedspec.Policy | None = None
    """That of `twins.to_search`."""
    cohort: "CohortCheck | None" = None
    """What the machine was made of, if that is Kueue's YAML."""
    code: UserCode | None = None
    """To be entered again, if the machine is used after `assemble` has ended."""

    @property
    def properties(self) -> tuple[str, ...]:
        causes = self.cohort.causes if self.cohort else ()
        return self.model.properties or tuple(n for n in self.machine.properties if n not in causes)

    @property
    def offered(self) -> tuple[str, ...]:
        """Every property that could be asked of this model."""
        named = NAMED_PROPERTIES if self.model.pool else ()
        return tuple(dict.fromkeys((*self.machine.properties, *self.observers, *named)))

    def resized(self, pool: Pool) -> Machine[Any, Any]:
        assert self.build is not None
        return self.build(pool)


@contextmanager
def assemble(
    model: Model,
    edits: Mapping[Path, str] | None = None,
    also: Sequence[str] = (),
    heeds: Callable[[str], bool] = lambda name: True,
) -> Iterator[Assembly]:
    """The machine may be used until this ends, for a policy may import as late as it likes.

    Some properties are only there when named: by the model, or in `also`. Of the observers,
    the machine has only those that `heeds` accepts.
    """
    folders = import_folders(model.path) if model.has_file else ()
    with UserCode(folders, edits) as code, ExitStack() as commands:
        if model.kueue:
            from schedproof.project.kueue.machine import check_of

            own = {entry.keys[-1]: predicate(code, entry, "cluster") for entry in model.own}
            cohort = check_of(model, own, edits)
            assembly = replace(_heeding(model, cohort.machine, heeds), cohort=cohort)
        elif model.pool is None:
            assembly = _heeding(model, _own_machine(code, model), heeds)
        else:
            policy, build, twins = _scheduler(code, model, model.pool, also, commands)
            machine = build(model.pool)
            observers = _observers(model, machine)
            if overlooked := [name for name in observers if not heeds(name)]:
                build = partial(build, overlooked=overlooked)
                machine = build(model.pool)
            made = [build(model.pool, policy=twin) for twin in twins]
            assembly = Assembly(model, machine, policy, build, observers)
            if twins:
                assembly = replace(assembly, twins=Twins(*made), twin_policy=twins[0])
        for name, entry in model.mentions:
            if name not in assembly.offered:
                raise entry.error(f"unknown property '{name}'. {nearest(name, assembly.offered)}")
        _refuse_idle_pin(assembly)
        yield replace(assembly, code=code)


def users_objects(code: UserCode, model: Model) -> Iterator[object]:
    """Each that the model names, made as for `assemble`, with no machine built around it."""
    entries = [model.allow] if model.allow else []
    for own in model.own:
        entries += filter(None, map(own.get, own.value)) if isinstance(own.value, dict) else [own]
    yield from (resolve(code, entry) for entry in entries)
    if model.pool and model.is_service:
        yield _service(code, model, model.pool)(model.pool.gpus)
    elif model.pool:
        yield from _users_policies(code, model.reference, *_standard(model))
    elif not model.kueue:
        yield _own_machine(code, model)


def _standard(model: Model) -> Sequence[Entry]:
    """The policy that `conforms-to` names, if any."""
    return standard_in(model.conforms_to)[:1] if model.conforms_to else ()


def _users_policies(code: UserCode, *policies: Entry) -> list[object]:
    """Those that are the user's own Python."""
    return [resolve(code, e) for e in policies if not is_command(e) and e.value not in BUILT_IN]


def _heeding(model: Model, machine: Machine[Any, Any], heeds: Callable[[str], bool]) -> Assembly:
    machine, observers = heeding(machine, heeds)
    return Assembly(model, machine, None, observers=observers)


def heeding(
    machine: Machine[Any, Any], heeds: Callable[[str], bool]
) -> tuple[Machine[Any, Any], tuple[str, ...]]:
    """An own machine with only the observers that `heeds` accepts, and the names of all of them.

    Its observers are its invariants, and any monitors from `base_machine`. After any other
    exception there is no state to go on from.
    """
    rules = machine.properties
    watched = [NeverRaises(monitor.error) for monitor in monitors_in(machine)]
    observers = tuple(n for n, rule in rules.items() if isinstance(rule, Always) or rule in watched)
    kept = {name: rule for name, rule in rules.items() if name not in observers or heeds(name)}
    return replace(with_strict_monitors(machine, heeds), properties=kept), observers


def _observers(model: Model, machine: Machine[Any, Any]) -> tuple[str, ...]:
    added = {*NAMED_PROPERTIES, CONFORMS, *(entry.keys[-1] for entry in model.own)}
    safety = (name for name, rule in machine.properties.items() if not isinstance(rule, Liveness))
    return tuple(name for name in safety if name in added)


def _refuse_idle_pin(assembly: Assembly) -> None:
    model, kinds = assembly.model, assembly.machine.properties
    has_waits = any(isinstance(kinds.get(n), schedspec.EveryJobLeaves) for n in assembly.properties)
    if model.worst_wait_entry and not (has_waits and "explore" in model.engines):
        raise model.worst_wait_entry.error(
            "[worst_wait] would never be compared: it needs explore, and a property "
            "such as no-starvation"
        )


def _scheduler(
    code: UserCode, model: Model, pool: Pool, also: Sequence[str], commands: ExitStack
) -> tuple[schedspec.Policy, _Build, list[schedspec.Policy]]:
    """The policy to simulate, the machine for a pool, and the policies of any `Twins`."""
    if model.is_service:
        create = _service(code, model, pool)
        under = _builder(code, model, also, commands)
        return *served(create, under, pool, _checks(code, model)), []
    written = _policy(code, model, commands)
    under = _builder(code, model, also, commands)
    own = _checks(code, model)
    checks = own, _users_policies(code, *_standard(model))
    policy = with_object_kept(written, partial(under, pool, is_bare=True), checks)
    # A check that names `memory` must find there what the policy left.
    is_watched = "memory" in HiddenInputScan(own).words
    kept = (
        policy
        if model.conforms_to or is_watched
        else with_memory_kept(policy, partial(under, pool, is_bare=True), checks)
    )
    if is_watched and (keeper_in(policy) or model.conforms_to):
        raise model.reference.error(
            "a check reads `memory`, but the state holds more there than the policy's own memory. "
            + ("Check it in a model without conforms-to" if model.conforms_to else _USE_A_SERVICE)
        )
    if keeper_in(policy) and is_reached_by(checks, written):
        raise model.reference.error(
            "a check reads the policy's object through a global, but only copies of that object "
            f"are called. {_USE_A_SERVICE}"
        )
    twins = [] if kept is written else twins_of(written, kept, under(pool, kept, is_bare=True))
    return policy, partial(under, policy=kept), twins


def _checks(code: UserCode, model: Model) -> object:
    """The user's code that a search runs besides the policy or the service."""
    own = [own_property(code, entry, of_service=model.is_service) for entry in model.own]
    return own, model.allow and predicate(code, model.allow, "state", "request")


def _service(code: UserCode, model: Model, pool: Pool) -> Callable[[int], Any]:
    reference = model.reference
    service = resolve(code, reference)
    if flaw := flaw_of(service, cancels="cancel" in pool.events):
        raise reference.error(f"the service '{reference.value}' {flaw}")
    params = params_for(model, service, positional=1)

    def create(gpus: int) -> Any:
        given = Lasting(HiddenInputScan(() if model.has_file else params))
        with blamed_on_user(code, reference, f"making a {service.__name__}"):
            made = service(gpus, **params)
        if given.change():
            raise reference.error(
                f"making a {service.__name__} changes its params, and it may be made more than "
                "once. Change a copy"
            )
        return made

    return create


def _builder(code: UserCode, model: Model, also: Sequence[str], commands: ExitStack) -> _Build:
    places = dict(model.mentions)
    named = {n: model.terms.get(n, {}) for n in (*places, *also) if n in NAMED_PROPERTIES}
    for name, terms in named.items():
        if term := missing_term(name, terms):
            example = f"[{name}] with {term} = 6" if model.has_file else f"{ {name: {term: 6}} }"
            raise places.get(name, model.reference).error(
                f"{name} needs its terms. Add, for example: {example}"
            )
    own = {
        entry.keys[-1]: own_property(code, entry, of_service=model.is_service)
        for entry in model.own
    }
    if names := same_by_late_binding(own):
        raise places[names[0]].error(f"the model {late_binding_flaw(*names)}")
    allow = predicate(code, model.allow, "state", "request") if model.allow else None
    if model.conforms_to:
        reference, params = standard_in(model.conforms_to)
        other = _policy(code, replace(model, reference=reference, params=params), commands)
        if model.has_file and _users_policies(code, reference):
            refuse_borrowed_modules(code, reference)

    def build(
        pool: Pool, policy: schedspec.Policy, overlooked: Sequence[str] = (), is_bare: bool = False
    ) -> Machine[Any, Any]:
        """A bare machine has only the default properties."""
        checks = {} if is_bare else dict(own)
        if model.conforms_to and not is_bare:
            rules = completed(model.rules, pool.gpus, pool.requests)
            try:
                policy, checks[CONFORMS] = conforming(
                    policy, other, name_of(reference), rules, is_heeded=CONFORMS not in overlooked
                )
            except ValueError as error:
                raise model.conforms_to.error(str(error)) from None
        try:
            machine = schedspec.base_machine(
                policy,
                gpus=pool.gpus,
                scope=replace(pool, allow=allow),
                rules=model.rules,
                also={} if is_bare else named,
                own=checks,
                by=model.by,
                among=model.among,
                overlooked=overlooked,
            )
        except ValueError as error:
            subject = str(error).split()[0].strip("'")
            raise places.get(subject, model.reference).error(str(error)) from None
        return with_strict_monitors(machine)

    return build


def _policy(code: UserCode, model: Model, commands: ExitStack) -> schedspec.Policy:
    reference = model.reference
    if is_command(reference):
        return commands.enter_context(started(reference, model.params))
    name = reference.text()
    if isinstance(name, Given) or ":" in name or name.endswith(".py"):
        policy = resolve(code, reference)
    elif name in BUILT_IN:
        policy = BUILT_IN[name]
    else:
        own = 'reads "file.py:function"' if model.has_file else "is given as the function itself"
        raise reference.error(
            f"unknown policy '{name}'. {nearest(name, BUILT_IN)} A policy of your own {own}."
        )
    if not callable(policy) or inspect.iscoroutinefunction(policy):
        raise reference.error(f"'{name}' is not a plain function of a View")
    params = params_for(model, policy, positional=1)
    bound: schedspec.Policy = partial(policy, **params) if params else policy
    return bound


def _own_machine(code: UserCode, model: Model) -> Machine[Any, Any]:
    reference = model.reference
    found = resolve(code, reference)
    if callable(found):
        params = params_for(model, found, positional=0)
        with blamed_on_user(code, reference, f"calling {reference.value}"):
            try:
                found = found(**params)
            except BadParam as error:
                raise replace(reference, keys=("params", *error.keys)).error(str(error)) from None
    elif model.params:
        raise model.params[0].error(f"'{reference.value}' is not a function, so it has no params")
    if not isinstance(found, Machine):
        kind = type(found).__name__
        raise reference.error(f"'{reference.value}' gives a {kind}, not a schedspec.Machine")
    with blamed_on_user(code, reference, f"reading {reference.value}"):
        flaw = flaw_in(found)
    if flaw:
        raise reference.error(f"the machine '{reference.value}' {flaw}")
    return found
