"""Policies that fail only when large: the table stops each, and so does the cross-check alone."""

import enum
import json
import os
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

from schedproof.guessing import prove
from schedproof.guessing.prove.any_size import prove_any_size
from schedproof.kernel import search
from schedproof.kernel.crosscheck import difference_in
from schedproof.kernel.findings import Options, Verdict
from schedproof.kernel.ir import Const, Let, Op, Raise, walk
from schedproof.kernel.ir.records import is_record
from schedproof.kernel.ir.types import INT, Seq
from schedproof.kernel.python import inspection, lower, value_types
from schedproof.kernel.python.lowering import comparisons, static_values
from schedproof.kernel.python.understood import Kind
from schedproof.project.runner.merging import merge
from schedspec import Scope, base_machine

CASES = Path(__file__).with_name("cases")
POLICIES = {
    "instance_attribute": "bursting",
    "field_behind_property": "policy",
    "str_not_run": "policy",
    "enum_operator": "tiered",
}


def machine_of(case):
    policy = runpy.run_path(str(CASES / f"{case}.py"))[POLICIES[case]]
    return base_machine(policy, gpus=8, scope=Scope(jobs=3, needs=[1, 8], durations=[1, 2]))


@pytest.fixture
def without_the_table(monkeypatch):
    def as_it_claims(cls):
        kinds = {Kind.ENUM: enum.Enum, Kind.EXCEPTION: BaseException}
        plain = Kind.DATACLASS if is_record(cls) else Kind.BUILT_IN
        return inspection.Description(next((k for k in kinds if issubclass(cls, kinds[k])), plain))

    monkeypatch.setattr(inspection, "_describe", as_it_claims)
    monkeypatch.setattr(inspection, "_descriptions", {})
    for module in (value_types, static_values):
        monkeypatch.setattr(module, "is_only_its_fields", lambda value: is_record(type(value)))


@pytest.mark.parametrize("case", POLICIES)
def test_the_table_alone_prevents_the_proof(case):
    found = prove_any_size(machine_of(case), ["no-crash"], Options())
    assert found["no-crash"].verdict is Verdict.UNKNOWN


@pytest.mark.parametrize("case", POLICIES)
def test_the_cross_check_alone_withdraws_the_proof(case, without_the_table):
    (finding,) = prove.check(machine_of(case), ["no-crash"], Options())
    assert finding.verdict is Verdict.UNKNOWN
    assert f"{case}.py" in finding.reason
    assert "the compiled code and CPython differ" in finding.reason


def test_a_difference_withdraws_holds_and_no_other_engine_passes_it(without_the_table):
    (searched,) = search.check(machine_of("str_not_run"), ["no-crash"], Options(cache=False))
    assert (searched.verdict, "CPython differ" in searched.reason) == (Verdict.UNKNOWN, True)
    proved = type(searched)(property="no-crash", verdict=Verdict.PROVED, engine="prove", scope="")
    assert merge([searched, proved]).verdict is Verdict.UNKNOWN


def behind_an_equation(xs, n):
    if len(xs) > 1 and 7 * n + xs[1] == 6427911 and xs[1] % 1000 == 321:
        return n + 555
    return 0


def behind_a_length(xs, n):
    return n + 555 if len(xs) > 90 else 0


def behind_a_size(xs, n):
    return n + 555 if n >> 40 > 0 else 0


@pytest.mark.parametrize("function", [behind_an_equation, behind_a_length, behind_a_size])
def test_a_fault_in_a_rare_branch_is_found(function):
    program = lower(function, [Seq(tuple, INT), INT])
    assert difference_in([program], []) is None
    for let in walk([program.body]):
        if isinstance(let, Let) and Const(555, INT) in let.args:
            let.op = Op.SUB
    assert "differ" in difference_in([program], [])


def divides_after_a_float(xs, n):
    return n * 0.5 + 100 // (3 * n - 111)


def divides_a_float(xs, n):
    return 1.5 / (3 * n - 111)


def divides_after_an_index(xs, n):
    return (0, 1)[n % 2] + [5, 6, 7][n // 1000] // (3 * n - 1110)


@pytest.mark.parametrize(
    "function", [divides_after_a_float, divides_a_float, divides_after_an_index]
)
def test_an_input_is_found_that_makes_a_divisor_zero(function):
    program = lower(function, [Seq(tuple, INT), INT])
    assert difference_in([program], []) is None
    for stop in walk([program.body]):
        if isinstance(stop, Raise) and stop.error is ZeroDivisionError:
            stop.error = KeyError
    assert "CPython raises" in difference_in([program], [])


def seldom_differs(xs, n):
    if dict.fromkeys(xs).keys():
        return 0
    return int(7 * n == 6427911)


def test_a_branch_that_was_wrongly_dropped_is_found_though_the_answers_agree(monkeypatch):
    types, truth = [Seq(tuple, INT), INT], comparisons.truth
    assert difference_in([lower(seldom_differs, types)], []) is None

    def wrongly(b, value):
        return static_values.TRUE if isinstance(value, static_values.Indexed) else truth(b, value)

    monkeypatch.setattr(comparisons, "truth", wrongly)
    line = seldom_differs.__code__.co_firstlineno + 3
    assert f":{line}, and CPython runs" in difference_in([lower(seldom_differs, types)], [])


def test_a_program_that_never_answers_is_not_vouched_for():
    def spins(n):
        while True:
            n += 1

    assert "no input" in difference_in([lower(spins, [INT])], [])


def test_interpreter_flags_change_no_verdict(tmp_path):
    (tmp_path / "policy.py").write_text(
        "import warnings\nfrom schedspec.policies import fcfs\n"
        "def checked(view):\n    assert len(view.jobs) < 2\n    return fcfs(view)\n"
        "def warns(view):\n    warnings.warn('old')\n    return fcfs(view)\n"
    )
    for name in ("checked", "warns"):
        scope = "gpus = 8\nscope = { jobs = 2, needs = [8], durations = [1] }\n"
        (tmp_path / f"{name}.toml").write_text(f'policy = "policy.py:{name}"\n{scope}')

    def answers(*flags):
        command = [sys.executable, *flags, "-m", "schedproof", "verify", "--json", "--no-cache"]
        command += ["--engine", "explore", "--property", "no-crash", "checked.toml", "warns.toml"]
        environment = os.environ | {"PYTHONDONTWRITEBYTECODE": "1"}
        ran = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True)
        return [(each["verdict"], each["states"]) for each in json.loads(ran.stdout)["results"]]

    plain = answers()
    assert plain[0][0] == "violated"
    assert answers("-OO", "-W", "error", "-X", "no_debug_ranges") == plain
