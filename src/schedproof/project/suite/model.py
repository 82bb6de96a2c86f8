"""Reads a model file. No Python of the user's runs here."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from schedproof.inputs import nearest, shown
from schedproof.kernel.findings import Verdict
from schedproof.project.kueue.source import KueueSource
from schedproof.project.suite.asked_properties import OWN_TABLES, by_class, read_terms
from schedproof.project.suite.commands import CONFORMS, command_in, name_of
from schedproof.project.suite.located_toml import Entry, read_toml
from schedproof.project.suite.rules import RULE_KEYS, read_rules
from schedproof.project.suite.scopes import MAX_JOBS, SCOPE_KEYS, Pool, read_pools, values_of
from schedspec.properties import NAMED_PROPERTIES
from schedspec.properties.setting import CLASSES
from schedspec.rules import PLAIN, Rules

__all__ = ["ENGINES", "MAX_JOBS", "TOP_KEYS", "Model", "Pool", "read_model"]

ENGINES = ("explore", "prove", "fuzz")

_SHARED_KEYS = (
    "params",
    "expect",
    "properties",
    "engines",
    "claim",
    "worst_wait",
    "fixed_by",
    "story",
)
_POOL_KEYS = (
    *("policy", "service", "command", "conforms-to", "gpus", "scope", "fuzz", "by", "among"),
    *(*RULE_KEYS, *OWN_TABLES, *NAMED_PROPERTIES),
)
TOP_KEYS = (*_POOL_KEYS, *_SHARED_KEYS, "machine", "kueue")
_ON_TOP = dict.fromkeys(TOP_KEYS, "above the first [table]")


@dataclass(frozen=True, kw_only=True)
class Model:
    path: Path
    reference: Entry
    """The policy, the service or the command or, where there is no pool, the machine."""
    kueue: KueueSource | None = None
    conforms_to: Entry | None = None
    pool: Pool | None = None
    wider: Pool | None = None
    """Where `fuzz` looks as well, beyond the scope."""
    rules: Rules = PLAIN
    allow: Entry | None = None
    by: str = "need"
    among: Mapping[str, tuple[int, ...]] = field(default_factory=dict)
    terms: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    """Of named properties."""
    own: tuple[Entry, ...] = ()
    """The user's own properties, each in its table."""
    params: tuple[Entry, ...] = ()
    engines: tuple[str, ...] = ENGINES
    properties: tuple[str, ...] | None = None
    expect: Mapping[str, Verdict] = field(default_factory=dict)
    claims: Mapping[str, str] = field(default_factory=dict)
    worst_wait: Mapping[int, int | None] | None = None
    worst_wait_entry: Entry | None = None
    fixed_by: tuple[Path, ...] = ()
    """Models that must survive this one's traces."""
    featured: bool = False
    mentions: tuple[tuple[str, Entry], ...] = ()
    """Each property that the file names, and where. Only the machine knows the valid ones."""

    @property
    def is_service(self) -> bool:
        return self.reference.keys[-1] == "service"

    @property
    def has_file(self) -> bool:
        """Otherwise it was made of objects that are loaded already."""
        return bool(self.reference.source)


def read_model(path: Path, kueue: KueueSource | None = None) -> Model:
    """YAML that is checked as it is has no model file, and gets all the defaults."""
    if kueue:
        reference = Entry(path, "\n", ("kueue",), "Kueue")
        return Model(path=path, reference=reference, kueue=kueue, engines=("explore",))
    return model_in(read_toml(path))


def model_in(top: Entry) -> Model:
    known = (*_POOL_KEYS, "machine", "kueue", "cohort", *_SHARED_KEYS)
    top.allow(known, dict.fromkeys(SCOPE_KEYS, "under [scope]"))
    pool = wider = allow = None
    rules = PLAIN
    reference: Entry | None
    if kueue := kueue_in(top):
        reference = replace(top.require("kueue", ""), value="Kueue")
    elif reference := top.get("machine"):
        for key in _POOL_KEYS:
            if entry := top.get(key):
                raise entry.error(f"'{key}' cannot go with 'machine'. Pass settings as [params].")
    else:
        reference = _service_in(top) or command_in(top)
        reference = reference or top.require("policy", 'policy = "policies.py:first_fit"')
        rules = read_rules(top)
        pool, wider = read_pools(top, rules, _ON_TOP)
        if wider and wider.gpus != pool.gpus and top.get("service"):
            raise reference.error("a service is made for one pool, so [fuzz] cannot change `gpus`")
        allow = top.require("scope", "[scope]").get("allow")
    name_of(reference)
    by, params = top.get("by"), top.get("params")
    engines, chosen = top.get("engines"), top.get("properties")
    fixed_by, story = top.get("fixed_by"), top.get("story")
    expect, claims = _by_property(top, "expect"), _by_property(top, "claim")
    listed = [(entry.text(), entry) for entry in chosen.items()] if chosen else []
    termed = {name: table for name in NAMED_PROPERTIES if (table := top.get(name))}
    own = [each for key in OWN_TABLES if (table := top.get(key)) for each in table.entries()]
    conforms_to = top.get("conforms-to")
    _refuse_repeated_names(own, conforms_to)
    named = (*expect.items(), *claims.items(), *termed.items(), *((e.keys[-1], e) for e in own))
    if conforms_to:
        named = (*named, (CONFORMS, conforms_to))
    for name, entry in named:
        if listed and name not in dict(listed):
            raise entry.error(f"'{name}' is not among this model's properties")
    verdicts = [verdict.value for verdict in Verdict]
    return Model(
        path=top.path,
        reference=reference,
        kueue=kueue,
        conforms_to=conforms_to,
        pool=pool,
        wider=wider,
        rules=rules,
        allow=allow,
        by=by.choice(CLASSES, "class of jobs") if by else "need",
        among=_among(top, rules),
        terms={name: read_terms(table) for name, table in termed.items()},
        own=tuple(own),
        params=tuple(params.entries()) if params else (),
        engines=_engines(engines) if engines else ("explore",) if kueue else ENGINES,
        properties=tuple(dict(listed)) if listed else None,
        expect={name: Verdict(entry.choice(verdicts, "verdict")) for name, entry in expect.items()},
        claims={name: entry.text() for name, entry in claims.items()},
        worst_wait=_worst_wait(top),
        worst_wait_entry=top.get("worst_wait"),
        fixed_by=tuple(map(_other_model, fixed_by.items())) if fixed_by else (),
        featured=story.flag() if story else False,
        mentions=(*listed, *named),
    )


def kueue_in(top: Entry) -> KueueSource | None:
    given, cohort = top.get("kueue"), top.get("cohort")
    if given is None:
        if cohort:
            raise cohort.error("'cohort' goes only with 'kueue', which names the YAML")
        return None
    for key in ("machine", *_POOL_KEYS):
        if key != "invariants" and (entry := top.get(key)):
            raise entry.error(f"'{key}' cannot go with 'kueue'")
    entries = given.items() if isinstance(given.value, list) else [given]
    paths = tuple(Path(os.path.normpath(top.folder / entry.text())) for entry in entries)
    for path in paths:
        if not os.path.exists(path):  # noqa: PTH110 (it never raises)
            raise given.error(f"there is no {shown(path)}. Paths are relative to the model.")
    return KueueSource(paths, cohort.text() if cohort else "")


def _service_in(top: Entry) -> Entry | None:
    service = top.get("service")
    for key in ("policy", "command", "conforms-to"):
        if service and (other := top.get(key)):
            raise other.error(f"'{key}' cannot go with 'service'")
    return service


def _refuse_repeated_names(own: list[Entry], conforms_to: Entry | None) -> None:
    """One would replace the other. `base_machine` refuses the names of its own properties."""
    tables = {CONFORMS: "conforms-to"} if conforms_to else {}
    for entry in own:
        name, table = entry.keys[-1], f"[{entry.keys[0]}]"
        if (first := tables.setdefault(name, table)) != table:
            raise entry.error(f"{first} gives a property the name '{name}' too. Rename one.")


def _among(top: Entry, rules: Rules) -> dict[str, tuple[int, ...]]:
    table = top.get("among")
    if table is None:
        return {}
    table.allow(CLASSES.values(), _ON_TOP)
    return {by: values_of(table, key, rules) for by, key in CLASSES.items() if table.get(key)}


def _other_model(entry: Entry) -> Path:
    path = entry.folder / entry.text()
    if not os.path.isfile(path):  # noqa: PTH113 (it never raises)
        others = sorted(other.name for other in entry.folder.glob("*.toml"))
        raise entry.error(f"there is no model '{entry.value}'. {nearest(entry.value, others)}")
    return path


def _engines(entry: Entry) -> tuple[str, ...]:
    named = [item.choice(ENGINES, "engine") for item in entry.items()]
    return tuple(engine for engine in ENGINES if engine in named)


def _by_property(top: Entry, key: str) -> dict[str, Entry]:
    table = top.get(key)
    if table is None:
        return {}
    if not isinstance(table.value, dict):
        raise table.mistyped(f'a table by property, as in {key}.no-starvation = "..."')
    for entry in table.entries():
        if entry.keys[-1] in ("policy", "service", "gpus", "preemption", "engines", "properties"):
            raise entry.error(f"'{entry.keys[-1]}' belongs above the first [table]")
    return {entry.keys[-1]: entry for entry in table.entries()}


def _worst_wait(top: Entry) -> dict[int, int | None] | None:
    table = top.get("worst_wait")
    if table is None:
        return None
    waits = {}
    for key, entry in by_class(table).items():
        if isinstance(entry.value, str) and entry.value != "unbounded":
            raise entry.mistyped('a number of ticks or "unbounded"')
        waits[key] = None if entry.value == "unbounded" else entry.integer(0)
    return waits
