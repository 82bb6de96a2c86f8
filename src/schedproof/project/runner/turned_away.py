"""Named properties that cannot fail, because `allow` or admission turns away the jobs they need.

Each such property refuses a scope that lacks those jobs. Here it is asked again, of a scope with
only the jobs that some run lets in.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from schedproof.kernel import search
from schedproof.kernel.cpython.stepper import Stepper
from schedproof.kernel.findings import Options
from schedproof.project.suite.assembly import Assembly
from schedproof.project.suite.services import settings_in
from schedspec import Machine, NeverRaises, State, Submit
from schedspec.properties import NAMED_PROPERTIES
from schedspec.properties.setting import Setting, Vacuous

ADMITTING = "looking for the jobs that are let in"


class Vacuity(NamedTuple):
    reason: str
    is_partial: bool = False
    """A table of bounds still has a class whose jobs are let in."""


class _LetIn(Exception):
    pass


def vacuities(
    assembly: Assembly, names: Sequence[str], begin: Callable[[str], Options]
) -> dict[str, Vacuity]:
    """For each of these properties of which nothing, or only a part, was checked."""
    machine, pool = assembly.machine, assembly.model.pool
    names = [name for name in names if name in NAMED_PROPERTIES]
    if pool is None or not names:
        return {}
    requests: Sequence[Any] = pool.requests
    with Stepper(machine) as stepper:
        steps: dict[Any, Any] = {r: stepper.advance(machine.initial, r) for r in requests}
    kept_out = [request for request, step in steps.items() if not (step and step.state.jobs)]
    while kept_out and (found := _lacks(assembly, names, [r for r in steps if r not in kept_out])):
        (finding,) = search.check(_stopping_at(machine, kept_out), ["let-in"], begin(ADMITTING))
        if finding.counterexample is None:
            return found
        kept_out.remove(finding.counterexample.events[-1])
    return {}


def _lacks(assembly: Assembly, names: Sequence[str], requests: list[Submit]) -> dict[str, Vacuity]:
    model, rules = assembly.model, settings_in(assembly.machine.step)["rules"]
    assert model.pool is not None
    if not requests:
        return dict.fromkeys(
            names, Vacuity("nothing was checked: no run was found that lets a job in")
        )
    setting, found = Setting(model.pool.gpus, rules, requests, model.by, model.among or {}), {}
    classes = {setting.job_class(request) for request in filter(setting.concerns, requests)}
    for name in names:
        terms = model.terms.get(name, {})
        try:
            NAMED_PROPERTIES[name](setting, **terms)
        except Vacuous as lack:
            is_partial = any(isinstance(t, Mapping) and classes & {*t} for t in terms.values())
            what = f"a part of {name}" if is_partial else "it"
            reason = f"without the jobs that `allow` or admission turns away, {what} {lack}"
            found[name] = Vacuity(reason, is_partial)
    return found


def _stopping_at(machine: Machine[Any, Any], requests: Sequence[Submit]) -> Machine[Any, Any]:
    step, awaited = machine.step, tuple(requests)

    def stopping(state: State, event: Any) -> Any:
        after = step(state, event)
        if len(after.jobs) > len(state.jobs) and event in awaited:
            raise _LetIn
        return after

    return replace(machine, step=stopping, properties={"let-in": NeverRaises(_LetIn)})
