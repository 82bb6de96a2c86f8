"""State outside the machine is found though only one step in many uses it."""

import collections
import contextvars
import functools
import importlib
import math
import random
import types
import warnings
from pathlib import Path

import networkx as nx
import pytest
from packaging.version import Version
from sortedcontainers import SortedSet

import schedproof
from schedproof.kernel import search
from schedproof.kernel.cpython.finite_system import FiniteSystem
from schedproof.kernel.cpython.purity import impurity
from schedproof.kernel.findings import Options
from schedspec import Always, Machine
from schedspec.machine import Family


@pytest.mark.parametrize(
    "lines",
    [
        "import {0}.log; {0}.log.note()",
        "import {0}.log as log; log.note()",
        "from . import log; log.LOG.append(1)",
        "from .log import LOG as _, note; note()",
        "from . import log as chosen, quiet; first = chosen; chosen = quiet; first.note()",
    ],
)
def test_a_module_that_a_rare_step_imports_is_watched(lines, tmp_path, monkeypatch):
    package = tmp_path / f"late_{len(lines)}"
    package.mkdir()
    for name in ("log", "quiet"):
        (package / f"{name}.py").write_text("LOG = []\ndef note():\n    list.append(LOG, 1)\n")
    rare = f"if state == 50:\n        {lines.format(package.name)}"
    (package / "__init__.py").write_text(
        f"def step(state, event):\n    {rare}\n    return min(state + 1, 50)\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    step, properties = importlib.import_module(package.name).step, {"any": Always(lambda _: True)}
    machine = Machine(initial=0, events=(0,), step=step, properties=properties, scope="all")
    cause = impurity(machine) or search.check(machine, ["any"], Options())[0].reason
    assert "outlives the call" in cause


def test_no_proof_reads_data_that_its_own_sample_runs_changed():
    settings = types.SimpleNamespace(warned=False)

    def step(state, event):
        if state == 27 and not settings.warned:  # later than the runs that look for hidden inputs
            object.__setattr__(settings, "warned", True)
            return 200 if event == 77 else state
        return min(state + 1, 28)

    machine = Machine(
        initial=0,
        events=(0,),
        step=step,
        properties={"small": Always(lambda state: state < 100)},
        family=Family(starts=lambda state: state == 0, enabled=lambda *_: True, scope="any events"),
    )
    assert impurity(machine) is None
    finding = schedproof.check(machine, engines=["prove"])["small"]
    assert finding.verdict == "unknown"
    assert "changes `settings`, which outlives the call" in finding.reason


def counts_to_fifty(last_step):
    """Only a search gets as far as `last_step`."""

    def step(state, event):
        last_step(state == 50)
        return min(state + 1, 50)

    properties = {"small": Always(lambda state: state < 100)}
    machine = Machine(initial=0, events=(0,), step=step, properties=properties, scope="all")
    finding = schedproof.check(machine, engines=["explore"])["small"]
    return finding.verdict, " ".join(finding.notes)


def test_state_in_a_file_makes_the_search_a_sample(tmp_path):
    flag = tmp_path / "flag"
    verdict, said = counts_to_fifty(lambda is_last: flag.touch() if is_last else flag.exists())
    assert verdict == "tested"
    assert f"reads {flag}, which changes" in said


def test_a_file_that_only_the_very_first_step_writes_is_state(tmp_path):
    flag = tmp_path / "flag"
    verdict, said = counts_to_fifty(lambda _: flag.exists() or flag.touch())
    assert verdict == "tested"
    assert f"reads {flag}, which changes" in said


def test_a_filter_of_warnings_is_state_unless_the_step_takes_it_back():
    def leaves_it(is_last):
        if is_last:
            warnings.simplefilter("error", BytesWarning)

    def takes_it_back(is_last):
        with warnings.catch_warnings():
            leaves_it(is_last)

    assert counts_to_fifty(takes_it_back)[0] == "holds"
    assert counts_to_fifty(leaves_it)[0] == "unknown"


@pytest.mark.parametrize(("action", "verdict"), [("default", "holds"), ("error", "unknown")])
def test_a_step_may_silence_warnings_unless_they_would_have_raised(action, verdict):
    def silences(is_last):
        if is_last:
            warnings.filterwarnings("ignore", category=BytesWarning)

    warnings.resetwarnings()
    warnings.simplefilter(action, BytesWarning)
    assert counts_to_fifty(silences)[0] == verdict


def test_a_file_that_stays_open_makes_the_search_a_sample():
    with Path(__file__).open() as lines:
        verdict, said = counts_to_fifty(lambda is_last: is_last and lines.readline())
    assert verdict == "tested"
    assert "`lines` is an open file" in said


def test_a_policy_may_read_settings_and_keep_a_log(tmp_path):
    (tmp_path / "settings").write_text("1")

    def logged(is_last):
        (tmp_path / "logs").mkdir(exist_ok=True)
        with (tmp_path / "logs" / "log").open("a") as log:
            log.write((tmp_path / "settings").read_text())

    assert counts_to_fifty(logged)[0] == "holds"


def test_state_on_a_module_of_a_library_makes_the_search_a_sample():
    try:
        verdict, said = counts_to_fifty(lambda is_last: is_last and setattr(math, "seen", True))
    finally:
        vars(math).pop("seen", None)
    assert verdict == "tested"
    assert "changes `seen`" in said


def test_a_change_to_another_packages_object_counts_though_the_search_does_not_repeat_it():
    seen = SortedSet()
    verdict, said = counts_to_fifty(lambda is_last: SortedSet.add(seen, 1))
    assert verdict == "tested"
    assert "changes `seen`" in said


def test_what_a_library_notes_on_first_use_is_no_state():
    oldest = Version("12.1")

    def late(is_last):
        return is_last and nx.is_eulerian(nx.cycle_graph(3)) and Version("12.2") > oldest

    assert counts_to_fifty(late)[0] == "holds"


@functools.cache
def spare_gpus(count):
    return list(range(count))


@functools.cache
def spare_nodes(count):
    yield from range(count)


class Spares:
    @functools.cached_property
    def gpus(self):
        return [0, 1]


SPARES = Spares()
the_tally = functools.cache(collections.Counter)
SEEN = contextvars.ContextVar("seen", default=[])  # noqa: B039


class Registered:
    __registry__ = []  # noqa: RUF012


@pytest.mark.parametrize(
    ("use", "verdict"),
    [
        (lambda: spare_gpus(2).clear(), "unknown"),
        (lambda: list(spare_nodes(2)), "unknown"),
        (lambda: SPARES.gpus.clear(), "unknown"),
        (lambda: setattr(counts_to_fifty, "seen", True), "unknown"),
        (lambda: the_tally().update("a"), "unknown"),
        (lambda: SEEN.get().append(1), "unknown"),
        (lambda: Registered().__registry__.append(1), "unknown"),
        (lambda: list(spare_gpus(2)).clear(), "holds"),
        (lambda: Spares().gpus.clear(), "holds"),
    ],
)
def test_shared_data_that_only_the_search_reaches_must_not_change(use, verdict):
    assert counts_to_fifty(lambda is_last: is_last and use())[0] == verdict


def test_a_change_to_a_cached_result_counts_though_the_first_step_makes_it():
    assert counts_to_fifty(lambda is_last: spare_gpus(2).clear())[0] == "unknown"


def test_draws_by_another_thread_leave_plain_code_its_verdict():
    machine = Machine(
        initial=0, events=(0,), step=lambda *_: 0, properties={"any": Always(bool)}, scope="all"
    )
    with FiniteSystem(machine) as system:
        random.random()
        assert not system.doubt
