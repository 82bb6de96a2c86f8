"""Reads the size of a model: its pool, `[scope]` and `[fuzz]`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from math import prod
from typing import Any

from schedproof.project.suite.located_toml import MAX_INTEGER, Entry
from schedspec.records import Layout
from schedspec.rules import Rules
from schedspec.scope import DISTURBANCES, Kind, Scope

MAX_JOBS = 1_000
MAX_SUBMISSIONS = 4_096


def _at_least(least: int) -> Callable[[Entry], int]:
    return lambda entry: entry.integer(least)


_COLUMNS: Mapping[str, Callable[[Entry], Any]] = {
    "needs": _at_least(1),
    "durations": _at_least(1),
    "priorities": _at_least(-MAX_INTEGER),
    "estimates": _at_least(1),
    "tenants": _at_least(0),
    "deadlines": _at_least(0),
    "pinned": Entry.flag,
    "slots": _at_least(0),
    "layouts": lambda entry: Layout(entry.choice([each.value for each in Layout], "layout")),
    "graces": _at_least(0),
}
SCOPE_KEYS = ("jobs", *_COLUMNS, "kinds", "overruns", "events", "allow")
_EXAMPLES = {"needs": "needs = [1, 8]", "durations": "durations = [1, 2]"}


@dataclass(frozen=True, kw_only=True)
class Pool(Scope):
    """The size of a base machine."""

    gpus: int

    @property
    def submissions(self) -> int:
        return sum(prod(map(len, kind.columns.values())) for kind in self.kinds or [self])


def read_pools(top: Entry, rules: Rules, on_top: dict[str, str]) -> tuple[Pool, Pool | None]:
    """The scope, and the wider one in which `fuzz` looks as well."""
    scope = top.require("scope", "[scope] with jobs = 4, needs = [1, 8] and durations = [1, 2]")
    scope.allow(SCOPE_KEYS, on_top)
    kinds, overruns, events = map(scope.get, ("kinds", "overruns", "events"))
    shared = {"tenants": tuple(range(len(rules.tenants))) or (0,)}
    pool = Pool(
        gpus=top.require("gpus", "gpus = 8").integer(1),
        jobs=scope.require("jobs", "jobs = 4").integer(1, MAX_JOBS),
        **_columns(scope, shared, is_complete=kinds is None),
        overruns=overruns.flag() if overruns else True,
        events=_events(events) if events else (),
    )
    if kinds:
        pool = replace(pool, kinds=tuple(_kind(each, pool, on_top) for each in kinds.items()))
    fuzz = top.get("fuzz")
    wider = _within_limits(_widen(pool, fuzz, rules, on_top), fuzz) if fuzz else None
    return _within_limits(pool, scope), wider


def values_of(table: Entry, key: str) -> tuple[Any, ...]:
    entry = table.require(key, _EXAMPLES.get(key, f"{key} = [0]"))
    return tuple(dict.fromkeys(map(_COLUMNS[key], entry.items())))


def _columns(table: Entry, given: Mapping[str, Any], *, is_complete: bool) -> dict[str, Any]:
    wanted = [key for key in _EXAMPLES if is_complete and not given.get(key)]
    own = {key: values_of(table, key) for key in _COLUMNS if table.get(key) or key in wanted}
    return Kind(**{**given, **own}).columns


def _kind(table: Entry, pool: Pool, on_top: dict[str, str]) -> Kind:
    table.allow(_COLUMNS, {**on_top, **dict.fromkeys(SCOPE_KEYS, "under [scope]")})
    return Kind(**_columns(table, pool.columns, is_complete=True))


def _events(entry: Entry) -> tuple[str, ...]:
    named = [item.choice(DISTURBANCES, "event") for item in entry.items()]
    return tuple(event for event in DISTURBANCES if event in named)


def _widen(pool: Pool, fuzz: Entry, rules: Rules, on_top: dict[str, str]) -> Pool:
    """The wider pool keeps to the premises of `proved`, so that its traces replay on the model."""
    fuzz.allow(
        ("gpus", "jobs", "needs", "durations"),
        {**on_top, **dict.fromkeys(SCOPE_KEYS, "under [scope]")},
    )
    if rules.nodes or rules.leases or pool.kinds or {"fail", "crash"} & {*pool.events}:
        raise fuzz.error(
            "[fuzz] cannot widen a model with nodes, failures or kinds of job. "
            'Give the wider scope a model of its own, with engines = ["fuzz"].'
        )
    gpus, jobs = fuzz.get("gpus"), fuzz.get("jobs")
    wider = replace(
        pool,
        gpus=gpus.integer(1) if gpus else pool.gpus,
        jobs=jobs.integer(1, MAX_JOBS) if jobs else pool.jobs,
        **_columns(fuzz, pool.columns, is_complete=True),
    )
    if max(wider.needs) > wider.gpus:
        raise (fuzz.get("needs") or fuzz).error(
            f"under [fuzz], every need must fit its {wider.gpus} GPUs"
        )
    return wider


def _within_limits(pool: Pool, table: Entry) -> Pool:
    if pool.submissions > MAX_SUBMISSIONS:
        raise table.error(
            f"needs, durations and the rest make {pool.submissions:,} kinds of job, "
            f"and the limit is {MAX_SUBMISSIONS:,}"
        )
    return pool
