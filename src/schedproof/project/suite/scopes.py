"""Reads the size of a model: its pool, `[scope]` and `[fuzz]`."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from math import prod
from typing import TYPE_CHECKING, Any

from schedproof.project.suite.attribute_values import MAX_SUBMISSIONS, column_of
from schedproof.project.suite.located_toml import Entry
from schedspec.events import ATTRIBUTES
from schedspec.features.tenants import leaves
from schedspec.named import Resources, names_in
from schedspec.rules import Rules
from schedspec.scope import DISTURBANCES, FAILURES, Kind, Scope

MAX_JOBS = 1_000

_COLUMNS = {attribute.plural: attribute for attribute in ATTRIBUTES}
SCOPE_KEYS = (
    "jobs",
    *_COLUMNS,
    "kinds",
    "overruns",
    "events",
    "failures",
    "calm",
    "failing",
    "allow",
)
_EXAMPLES = {"needs": "needs = [1, 8]", "durations": "durations = [1, 2]"}


@dataclass(frozen=True, kw_only=True)
class Pool(Scope):
    """The size of a base machine."""

    gpus: int

    if TYPE_CHECKING:

        def __init__(self, *, gpus: int, **scope: Any) -> None: ...

    @property
    def submissions(self) -> int:
        return sum(prod(map(len, kind.columns.values())) for kind in self.kinds or [self])


def read_pools(top: Entry, rules: Rules, on_top: dict[str, str]) -> tuple[Pool, Pool | None]:
    """The scope, and the wider one in which `fuzz` looks as well."""
    scope = top.require("scope", "[scope] with jobs = 4, needs = [1, 8] and durations = [1, 2]")
    scope.allow(SCOPE_KEYS, on_top)
    kinds, overruns, events = map(scope.get, ("kinds", "overruns", "events"))
    failures, calm, failing = map(scope.get, ("failures", "calm", "failing"))
    shared: dict[str, Any] = {"tenants": leaves(rules.tenants) or (0,)}
    if rules.resources is not None:
        shared["resources"] = (Resources(**dict.fromkeys(names_in(rules.resources), 0)),)
    pool = Pool(
        gpus=top.require("gpus", "gpus = 8").integer(1),
        jobs=scope.require("jobs", "jobs = 4").integer(1, MAX_JOBS),
        **_columns(scope, shared, rules, is_complete=kinds is None),
        overruns=overruns.flag() if overruns else True,
        events=_events(events) if events else (),
        failures=failures.choice(FAILURES, "course of failures") if failures else "stop",
        calm=calm.integer(1) if calm else 1,
        failing=tuple(each.integer(0) for each in failing.items()) if failing else (),
    )
    if kinds:
        each_kind = tuple(_kind(each, pool, rules, on_top) for each in kinds.items())
        pool = replace(pool, kinds=each_kind)
    fuzz = top.get("fuzz")
    wider = _within_limits(_widen(pool, fuzz, rules, on_top), fuzz) if fuzz else None
    return _within_limits(pool, scope), wider


def values_of(table: Entry, key: str, rules: Rules) -> tuple[Any, ...]:
    entry = table.require(key, _EXAMPLES.get(key, f"{key} = [0]"))
    return column_of(_COLUMNS[key], entry, rules)


def _columns(
    table: Entry, given: Mapping[str, Any], rules: Rules, *, is_complete: bool
) -> dict[str, Any]:
    wanted = [key for key in _EXAMPLES if is_complete and not given.get(key)]
    own = {key: values_of(table, key, rules) for key in _COLUMNS if table.get(key) or key in wanted}
    return Kind(**{**given, **own}).columns


def _kind(table: Entry, pool: Pool, rules: Rules, on_top: dict[str, str]) -> Kind:
    table.allow(_COLUMNS, {**on_top, **dict.fromkeys(SCOPE_KEYS, "under [scope]")})
    return Kind(**_columns(table, pool.columns, rules, is_complete=True))


def _events(entry: Entry) -> tuple[str, ...]:
    named = [item.choice(DISTURBANCES, "event") for item in entry.items()]
    return tuple(event for event in DISTURBANCES if event in named)


def _widen(pool: Pool, fuzz: Entry, rules: Rules, on_top: dict[str, str]) -> Pool:
    """The wider pool keeps to the premises of `proved`, so that its traces replay on the model."""
    fuzz.allow(
        ("gpus", "jobs", "needs", "durations"),
        {**on_top, **dict.fromkeys(SCOPE_KEYS, "under [scope]")},
    )
    if (
        rules.nodes
        or rules.gpu_kinds
        or rules.leases
        or pool.kinds
        or {"fail", "crash"} & {*pool.events}
    ):
        raise fuzz.error(
            "[fuzz] cannot widen a model with nodes, failures or kinds of job. "
            'Give the wider scope a model of its own, with engines = ["fuzz"].'
        )
    gpus, jobs = fuzz.get("gpus"), fuzz.get("jobs")
    wider = replace(
        pool,
        gpus=gpus.integer(1) if gpus else pool.gpus,
        jobs=jobs.integer(1, MAX_JOBS) if jobs else pool.jobs,
        **_columns(fuzz, pool.columns, rules, is_complete=True),
    )
    if max(wider.needs) > wider.gpus:
        raise (fuzz.get("needs") or fuzz).error(
            f"under [fuzz], every need must fit its {wider.gpus} GPUs"
        )
    for word, value in _COLUMNS["durations"].words.items():
        if value in wider.durations and value not in pool.durations:
            raise fuzz.error(f'[fuzz] can have the duration "{word}" only if [scope] has it too')
    return wider


def _within_limits(pool: Pool, table: Entry) -> Pool:
    if pool.submissions > MAX_SUBMISSIONS:
        raise table.error(
            f"needs, durations and the rest make {pool.submissions:,} kinds of job, "
            f"and the limit is {MAX_SUBMISSIONS:,}"
        )
    return pool
