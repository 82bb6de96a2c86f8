"""Python compares two tables by their hashes, so a rank is never asked if it equals a number."""

from collections import deque
from dataclasses import dataclass

import pytest

from cpython_search import check_in_cpython
from schedspec import Always, Machine, Serial


@dataclass(frozen=True)
class Issuer:
    next_id: Serial = 0


@dataclass
class Gang:
    ids: set
    needs: set


@pytest.mark.parametrize(
    ("is_banned", "verdict"),
    [
        (lambda ids: Gang(ids, {1}) == Gang({250}, {1}), "violated"),
        (lambda ids: Gang(ids, {1}) in [Gang({250}, {1})], "violated"),
        (lambda ids: deque([ids]) == deque([{250}]), "violated"),
        (lambda ids: [{250}].count(ids) > 0, "violated"),
        (lambda ids: ids in {"banned": {250}}.values(), "violated"),
        (lambda ids: Gang(ids, {1}) != Gang(set(ids), {1}), "holds"),
        (lambda ids: Gang(ids, {1}) in [Gang(set(ids), {2})], "holds"),
    ],
)
def test_tables_meet_inside_records_and_collections(is_banned, verdict):
    machine = Machine(
        initial=Issuer(),
        events=(0,),
        step=lambda state, event: Issuer(state.next_id + 1),
        properties={"allowed": Always(lambda state: not is_banned({state.next_id}))},
    )
    (found,) = check_in_cpython(machine, ["allowed"])
    assert found.verdict == verdict
