"""Reads the values that a scope lists for one attribute of a job, as its declaration says."""

import keyword
import math
from dataclasses import replace
from enum import Enum
from itertools import product
from typing import Any

from schedproof.project.suite.located_toml import MAX_INTEGER, Entry
from schedspec.attributes import Attribute
from schedspec.named import names_in
from schedspec.rules import Rules

MAX_SUBMISSIONS = 4_096
MAX_PARTS = 16


def column_of(attribute: Attribute, entry: Entry, rules: Rules) -> tuple[Any, ...]:
    if attribute.record is None:
        return tuple(dict.fromkeys(_value(attribute, each, rules) for each in entry.items()))
    if attribute.needs and not getattr(rules, attribute.needs):
        raise entry.error(f"jobs have {attribute.plural}, so set {attribute.needs} above [scope]")
    tables = entry.items() if isinstance(entry.value, list) else [entry]
    records = [record for table in tables for record in _records(attribute, table, rules)]
    # Records are equal as tuples, whatever their names, and True equals 1. One would be lost.
    if len(set(map(type, records))) > 1:
        raise entry.error(f"all of {entry.name} must have the same names")
    if len({tuple(map(type, record)) for record in records}) > 1:
        raise entry.error(f"the values of each name in {entry.name} must be of one type")
    return tuple(dict.fromkeys(records))


def part_name(entry: Entry, name: str) -> str:
    if not name.isidentifier() or name.startswith("_") or keyword.iskeyword(name):
        raise entry.error(
            f"a policy must be able to write '{name:.60}' after a dot: "
            "begin it with a letter, go on with letters, digits and _, and avoid Python's keywords"
        )
    return name


def parts_in(table: Entry) -> dict[str, Entry]:
    if not 0 < len(table.table()) <= MAX_PARTS:
        raise table.error(f"{table.name} must have from 1 to {MAX_PARTS} names")
    return {part_name(each, each.keys[-1]): each for each in table.entries()}


def _value(attribute: Attribute, entry: Entry, rules: Rules) -> Any:
    default, words = attribute.default, attribute.words
    if isinstance(default, bool):
        return entry.flag()
    if isinstance(default, Enum):
        return type(default)(entry.choice([each.value for each in type(default)], attribute.name))
    if attribute.name == "tenant":
        words = {each.name: index for index, each in enumerate(rules.tenants) if each.name}
    if words and isinstance(entry.value, str):
        return words[entry.choice(words, attribute.name)]
    return entry.integer(-MAX_INTEGER if attribute.least is None else attribute.least)


def _records(attribute: Attribute, table: Entry, rules: Rules) -> list[Any]:
    """Each name has a value or a list of values, and a job may have any combination of them.

    A record that was made in Python is what the policy gets, with its class and its order.
    """
    assert attribute.record is not None
    if attribute.parts is None and names_in(table.value):
        for entry in parts_in(replace(table, value=table.value._asdict())).values():
            _own_value(entry)
        return [table.value]
    given = {
        name: entry.items() if isinstance(entry.value, list) else [entry]
        for name, entry in parts_in(table).items()
    }
    if math.prod(map(len, given.values())) > MAX_SUBMISSIONS:
        raise table.error(f"{table.name} makes more than the limit of {MAX_SUBMISSIONS:,} values")
    columns: dict[str, list[Any]]
    if attribute.parts is None:
        columns = {name: list(map(_own_value, given[name])) for name in sorted(given)}
    else:
        table.allow(attribute.parts(rules))
        columns = {
            name: [each.integer(0) for each in given[name]] if name in given else [0]
            for name in attribute.parts(rules)
        }
    rows = product(*columns.values())
    return [attribute.record(**dict(zip(columns, row, strict=True))) for row in rows]


def _own_value(entry: Entry) -> Any:
    value = entry.value
    if type(value) is int:
        return entry.integer(-MAX_INTEGER)
    if isinstance(value, bool | str | Enum) or (isinstance(value, float) and math.isfinite(value)):
        return value
    raise entry.mistyped("numbers, strings, or true and false")
