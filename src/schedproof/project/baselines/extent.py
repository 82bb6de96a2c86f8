"""A verdict's scope as plain data, by which runs are compared, and its place in the source."""

import inspect
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from schedproof.inputs import shown
from schedproof.kernel.cpython.failure import Failure
from schedproof.kernel.cpython.reach.contents import chosen_fields
from schedproof.project.baselines.predicate_text import as_json, text_of
from schedproof.project.baselines.statement_parts import parts_of_theorem, stated_by_model
from schedproof.project.runner.results import Extent, Place
from schedproof.project.suite.asked_properties import default_terms
from schedproof.project.suite.assembly import Assembly
from schedproof.project.suite.model import Model
from schedspec.machine import Always, EveryJobLeaves, Liveness
from schedspec.properties import NAMED_PROPERTIES

if TYPE_CHECKING:
    from schedproof.kernel.theorems.statement import Theorem

# Whatever else a model says is taken to shape its machine, so that no new key can be overlooked.
_NO_SETTINGS = frozenset(
    {"path", "reference", "pool", "wider", "params", "engines", "properties", "expect", "claims"}
    | {"worst_wait", "worst_wait_entry", "fixed_by", "featured", "mentions"}
    | {"by", "allow", "among", "terms", "own", "kueue"}
)


def extent_of(assembly: Assembly, name: str) -> Extent:
    model, machine = assembly.model, assembly.machine
    settings = {
        key: value for key, value in chosen_fields(model).items() if key not in _NO_SETTINGS
    }
    if rules := settings.pop("rules", None):
        settings |= chosen_fields(rules)
    if model.pool is None:
        # A policy's parameters are part of what is checked. A machine's may be its very scope.
        settings |= {entry.keys[-1]: entry.value for entry in model.params}
    premises, conclusions, parts = stated_by_model(assembly, name)
    rule = machine.properties[name]
    if isinstance(rule, Liveness):
        premises += machine.assumptions
    if model.pool and model.pool.failing:
        premises.append(f"only the nodes {sorted({*model.pool.failing})} fail")
    if isinstance(rule, EveryJobLeaves) or name in NAMED_PROPERTIES:
        premises += [f"{by} in {list(values)}" for by, values in model.among.items()]
    scope = as_json(model.pool) or {}
    if cohort := assembly.cohort:
        # The YAML is what is checked, as a policy is. It may change while the verdicts stand.
        scope, settings = cohort.extent, settings | {"release": cohort.params.release}
        settings.pop("workloads", None)
        premises += cohort.params.premises
    return Extent(
        scope=scope,
        fuzz=as_json(model.wider) or {},
        settings=as_json(settings),
        terms=as_json(_terms(model, name)),
        premises=tuple(premises),
        conclusions=tuple(conclusions),
        parts=tuple(parts),
    )


def _terms(model: Model, name: str) -> dict[str, Any]:
    """With their defaults, and with what the classes of a table are."""
    terms = {**default_terms(name), **model.terms.get(name, {})} if model.pool else {}
    is_by_class = any(isinstance(term, Mapping) for term in terms.values())
    return {**terms, "by": model.by} if is_by_class else terms


def theorem_extent(theorem: "Theorem") -> Extent:
    return Extent(
        premises=tuple(map(text_of, theorem.given)),
        conclusions=tuple(map(text_of, theorem.then)),
        parts=tuple(parts_of_theorem(theorem)),
    )


def places_of(assembly: Assembly, name: str, failure: Failure | None = None) -> tuple[Place, ...]:
    """The line that raised, the policy, and the model's line: those that are the user's own."""
    model, rule = assembly.model, assembly.machine.properties.get(name)
    checked = assembly.policy or (
        rule.predicate if isinstance(rule, Always) else assembly.machine.step
    )
    while isinstance(checked, partial):
        checked = checked.func
    lines = [(failure.file, failure.line)] if failure else []
    if code := getattr(inspect.unwrap(checked), "__code__", None):
        lines.append((code.co_filename, code.co_firstlineno))
    mention = dict(model.mentions).get(name, model.reference)
    own = [Place(shown(Path(file)), line) for file, line in lines if _is_own(file)]
    return (*own, Place(shown(model.path), mention.line or 1))


def theorem_places(theorem: "Theorem") -> tuple[Place, ...]:
    return (Place(shown(Path(theorem.file)), theorem.line),)


def _is_own(file: str) -> bool:
    path = Path(file)
    is_installed = {"site-packages", "dist-packages"}.intersection(path.parts)
    return path.is_relative_to(Path.cwd()) and not is_installed
