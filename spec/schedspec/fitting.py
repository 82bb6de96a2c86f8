"""Whether rules and requests go together. The checker and a service ask the same questions."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from schedspec.events import ATTRIBUTES, Submit
from schedspec.features import tenants
from schedspec.features.nodes import Layout
from schedspec.features.open_ended import is_open_ended
from schedspec.named import names_in
from schedspec.rules import Rules


def completed(rules: Rules, gpus: int, requests: Sequence[Submit]) -> Rules:
    """With the rules that these requests, and its own other rules, call for."""
    for attribute in ATTRIBUTES:
        values = (getattr(request, attribute.name) for request in requests)
        if attribute.turns_on and any(value != attribute.default for value in values):
            rules = replace(rules, **{attribute.turns_on: True})  # type: ignore[arg-type]
    if any(map(is_open_ended, requests)):
        rules = replace(rules, open_ended=True)
    if rules.gpu_kinds and not rules.nodes:
        rules = replace(rules, nodes=tuple(kind.gpus for kind in rules.gpu_kinds))
    if rules.leases is not None and not rules.nodes:
        rules = replace(rules, nodes=(gpus,))
    return rules


def flaws_of_rules(rules: Rules, gpus: int) -> Iterator[str]:
    yield from tenants.flaws(rules.tenants, gpus)
    queued = [queue.priority for queue in rules.admission.queues] if rules.admission else []
    if len({*queued}) < len(queued):
        yield "two queues of admission have the same priority"
    if len({kind.name for kind in rules.gpu_kinds}) < len(rules.gpu_kinds):
        yield "two kinds of GPU have the same name"
    if min((*rules.speedups, *(kind.speed for kind in rules.gpu_kinds)), default=1) < 1:
        yield "speedups and the speeds of kinds must be 1 or more"
    if rules.eviction_delay and (rules.reshapes or rules.elastic or rules.growth):
        yield (
            "an eviction delay cannot go with elastic or growing jobs, with kinds of GPU, "
            "or with partial grants on nodes"
        )


def flaws_of_request(request: Submit, rules: Rules) -> Iterator[str]:
    if rules.tenants and not 0 <= request.tenant < len(rules.tenants):
        yield "a job names a tenant that there is not"
    elif rules.tenants and request.tenant not in tenants.leaves(rules.tenants):
        name = tenants.name_of(rules.tenants, request.tenant)
        yield f"a job names the tenant {name}, but only tenants without children have jobs"
    for attribute in ATTRIBUTES:
        value, noun = getattr(request, attribute.name), (attribute.nouns or [attribute.plural])[-1]
        if value == attribute.default:
            continue
        if attribute.needs and not getattr(rules, attribute.needs):
            yield f"jobs have {noun}, so set {attribute.needs}"
        elif attribute.parts and names_in(value) != attribute.parts(rules):
            yield f"a job's {noun} must name {', '.join(attribute.parts(rules))}, in that order"
    if rules.resources is not None and request.resources is None:
        yield "the rules have resources, so each job must say how much of them it needs"
    if rules.resizes and request.layout is Layout.WHOLE_NODES:
        yield "jobs on whole nodes cannot go with partial grants, or with elastic or growing jobs"
    if request.growth and is_open_ended(request) and rules.admission is None:
        yield "a job of unknown length could grow without end, so set admission with longest"
