"""Loads a policy by what a model's `policy` may be, or from a model file."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from schedproof.inputs import BadInput
from schedproof.project.suite.assembly import Assembly, assemble
from schedproof.project.suite.imports import UserCode
from schedproof.project.suite.located_toml import Entry, read_toml
from schedproof.project.suite.model import Model, Pool, read_model
from schedproof.tools.simulate.requests import Variety
from schedproof.tools.simulate.scenario import Scenario
from schedspec.attributes import Attribute
from schedspec.events import ATTRIBUTES, Submit
from schedspec.features.tenants import Tenant
from schedspec.features.wake_ups import Decisions
from schedspec.records import Policy
from schedspec.rules import Rules
from schedspec.words import listed

_COMMAND_LINE = Path("the command line")
_GIVEN_BY = {"priority": "--priorities", "tenant": "--tenants", "estimate": "--sigma"}


@dataclass(frozen=True)
class LoadedPolicy:
    policy: Policy
    code: UserCode
    assembly: Assembly
    rules: Rules
    """Decisions fall at events, unless a model file says otherwise."""
    twin: Policy | None = None
    requests: tuple[Submit, ...] = ()


@contextmanager
def load_policy(name: str, params: Mapping[str, Any] | None = None) -> Iterator[LoadedPolicy]:
    """`params` are laid over a model's own. The policy may be used until this ends."""
    given = {key: Entry(_COMMAND_LINE, "", ("params", key), v) for key, v in (params or {}).items()}
    if _is_model(name):
        model = read_model(Path(name))
    else:
        reference = Entry(_COMMAND_LINE, "", ("policy",), name)
        pool = Pool(gpus=1, jobs=1, needs=(1,), durations=(1,))
        model = Model(path=_COMMAND_LINE, reference=reference, pool=pool)
    _, decisions = model_settings(name)
    own = {entry.keys[-1]: entry for entry in model.params}
    with ExitStack() as stack:
        try:
            assembly = stack.enter_context(
                assemble(replace(model, params=tuple((own | given).values())))
            )
        except BadInput as error:
            if error.path != _COMMAND_LINE:
                raise
            message = error.message.replace("under [params]", "from --param")
            raise BadInput(None, message.replace("the model", "the current folder")) from None
        assert assembly.policy is not None and assembly.code is not None and model.pool is not None
        yield LoadedPolicy(
            assembly.policy,
            assembly.code,
            assembly,
            replace(model.rules, decisions=decisions),
            assembly.twin_policy,
            model.pool.requests,
        )


def model_settings(name: str) -> tuple[int | None, Decisions]:
    """The pool, if `name` is a model file, and when decisions fall. None of its Python runs."""
    if not _is_model(name):
        return None, Decisions.EVENTS
    model = read_model(Path(name))
    if model.pool is None:
        raise model.reference.error("only a model with a 'policy' can be simulated")
    says_when = read_toml(model.path).get("decisions") is not None
    return model.pool.gpus, model.rules.decisions if says_when else Decisions.EVENTS


def fitted(scenario: Scenario, name: str) -> Scenario:
    """With the tenants that jobs have under this policy, so that each is known as a class."""
    if not _is_model(name):
        return scenario
    model, mix = read_model(Path(name)), scenario.mix
    variety = Variety(model.pool.requests if model.pool else (), model.rules)
    if mix and not mix.tenants and variety.draws("tenant"):
        mix = replace(mix, tenants=variety.tenant_shares(mix.needs), tenants_from_scope=True)
    return replace(scenario, mix=mix).for_tenants(model.rules.tenants)


def scope_attributes(name: str) -> list[Attribute]:
    pool = read_model(Path(name)).pool if _is_model(name) else None
    return _attributes_set(pool.requests if pool else ())


def _attributes_set(requests: Sequence[Submit]) -> list[Attribute]:
    """Those that some request sets, besides the need and the duration."""
    return [
        each
        for each in ATTRIBUTES
        if each.name not in ("need", "duration")
        and any(getattr(request, each.name) != each.default for request in requests)
    ]


def unsimulated(name: str, scenario: Scenario) -> list[str]:
    """A note on the keys that a model's scope sets, and that nothing gives simulated jobs."""
    if not _is_model(name) or (pool := (model := read_model(Path(name))).pool) is None:
        return []
    requests = pool.requests
    variety = Variety(requests, model.rules)
    lacking = [
        each
        for each in _attributes_set(requests)
        if not (variety.draws(each.name) or scenario.gives(each.name))
    ]
    keys = [each.plural for each in lacking] + ["events"] * bool(pool.events)
    keys += ["allow"] * bool(model.allow)
    keys += ["unknown or endless durations"] * any(each.duration < 0 for each in requests)
    flags = [_GIVEN_BY[each.name] for each in lacking if scenario.mix and each.name in _GIVEN_BY]
    note = f"this is for jobs without the {listed(keys, len(keys))} of the model's scope"
    return [note + f". See {listed(flags)}" * bool(flags)] if keys else []


def tenants_of(name: str) -> tuple[Tenant, ...]:
    return read_model(Path(name)).rules.tenants if _is_model(name) else ()


def shared_tenants(names: Iterable[str]) -> tuple[Tenant, ...]:
    """Those of the model files among `names`, if they all have the same."""
    found = {tenants_of(name) for name in names if _is_model(name)}
    return found.pop() if len(found) == 1 else ()


def _is_model(name: str) -> bool:
    return name.lower().endswith(".toml")
