import json
import subprocess
import sys
from textwrap import dedent

import pytest

from prove.scripts import ROOT, load
from schedproof.guessing.prove import theorems
from schedproof.inputs import BadInput
from schedproof.kernel.findings import Options
from schedproof.project.traces import theorem_traces
from schedproof.project.traces.itf import TraceError


@pytest.fixture
def script(tmp_path):
    def write(text):
        path = tmp_path / f"script{len(list(tmp_path.glob('*.py')))}.py"
        path.write_text("from schedproof.proofs import Loop, main, theorem\n" + dedent(text))
        return path

    return write


@pytest.fixture
def settle(script):
    def run(text, **options):
        [theorem] = load(script(text)).values()
        return theorems.check(theorem, Options(**options))

    return run


@pytest.mark.parametrize(
    ("name", "gpus", "weights"),
    [
        ("wfq-strict-by-weight", 2, [1, 1, 2]),
        ("wfq-all-to-heaviest", 2, [1, 1, 1]),
        ("wfq-monotone", 3, [1, 3, 3]),
    ],
)
def test_the_published_claims_fail_on_the_least_input(name, gpus, weights):
    theorem = load(ROOT / "proofs/fairness_as_published.py")[name]
    inputs = theorems.check(theorem, Options()).counterexample.inputs
    assert (inputs["gpus"], sorted(inputs["weights"])) == (gpus, weights)


def test_z3_finds_what_sampling_cannot(settle):
    settled = settle("""
        def f(xs: list[int]) -> int:
            return 100 // (sum(xs) - 12345) if len(xs) == 2 and xs[0] == 777 else 0
        theorem("t", about=f)
    """)
    assert settled.counterexample.inputs == {"xs": [777, 11568]}
    assert "ZeroDivisionError" in settled.counterexample.story


def test_sampling_finds_what_is_too_long_to_unroll(settle):
    settled = settle("""
        def f(xs: list[int]) -> int:
            return min(len(xs), 9)
        theorem("t", about=f, then=[lambda xs, result: result == len(xs)])
    """)
    assert settled.counterexample.inputs == {"xs": [0] * 10}


@pytest.mark.parametrize(("body", "verdict"), [("x & 7", "proved"), ("x & x + 1 & 7", "unknown")])
def test_unrolling_proves_only_where_it_is_exact(settle, body, verdict):
    finding = settle(f"""
        def f(x: int) -> int:
            return {body}
        theorem("t", about=f, then=[lambda result: 0 <= result < 8])
    """).finding
    assert finding.verdict == verdict


def test_premises_that_nothing_meets_are_no_pass(settle):
    finding = settle("""
        def f(x: int) -> int:
            return x
        theorem("t", about=f, given=[lambda x: x > 3, lambda x: x < 2], then=[lambda: False])
    """).finding
    assert (finding.verdict, "premises" in finding.reason) == ("unknown", True)


def test_source_outside_the_subset_is_refuted_or_unknown(settle):
    text = """
        def f(x: int) -> bool:
            return x / 2 < {}
        theorem("t", about=f, given=[lambda x: x < 50], then=[lambda result: result])
    """
    assert settle(text.format(2)).counterexample.inputs == {"x": 4}
    finding = settle(text.format(100)).finding
    assert (finding.verdict, ".py:4:" in finding.reason) == ("unknown", True)


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ("'t', about=f, then=[lambda reslt: True]", "Did you mean 'result'"),
        ("'t', about=f, given=[lambda result: True]", "takes 'result'"),
        ("'t', about=f, then=lambda result: True", "must be a list"),
        ("'t', about=f, then=[lambda x: (True for _ in [x])]", "not a bool"),
        ("'t', about=f, expect='prooved'", "Did you mean 'proved'"),
        ("'t', about=lambda x: x", "needs a type hint"),
        ("'t', about=len", "written with `def`"),
        ("'../t', about=f", "a name is"),
        ("'t', about=f, witness={'y': 1}", "keys x"),
        ("'t', about=f, witness={'x': 'one'}", "in the witness"),
        ("'t', about=f, given=[lambda x: x > 1], witness={'x': 1}", "does not meet"),
        ("'t', about=f, loops=[Loop(f, 0)]", "numbered from 1"),
        ("'t', about=f); theorem('t', about=f", "uses this name already"),
    ],
)
def test_a_malformed_theorem_is_bad_input(settle, arguments, complaint):
    with pytest.raises(BadInput, match=complaint) as caught:
        settle(f"def f(x: int) -> int:\n    return x\ntheorem({arguments})\n")
    assert caught.value.line == 4


RECORDS = """
    from schedspec import Preemption, Submit
    def f(asks: list[Submit], how: Preemption | None, seen: dict[int, bool]) -> bool:
        return not (asks and seen and how is Preemption.RESTART and asks[0].need > {})
    theorem("t", about=f, then=[lambda result: result], expect="violated")
    if __name__ == "__main__":
        main()
"""


def test_a_witness_leaves_out_what_the_premises_do_not_need(script):
    path = script(
        """
        from schedspec import View

        def count(view: View) -> int:
            return len(view.jobs)

        theorem("counts", about=count, given=[lambda view: any(job.pinned for job in view.jobs)])
        """
    )
    [note] = theorems.check(load(path)["counts"], Options()).finding.notes
    assert "pinned=True" in note and "tenant" not in note and "nodes" not in note


def test_a_trace_follows_the_code(script, tmp_path):
    path, saved = script(RECORDS.format(1)), tmp_path / "out" / "t.itf.json"
    theorem = load(path)["t"]
    found = theorems.check(theorem, Options()).counterexample
    theorem_traces.write_trace(saved, theorem, found, script=path)
    trace = theorem_traces.read_trace(saved)
    assert (trace.script, trace.theorem) == (path.resolve(), "t")
    assert theorem_traces.replay_trace(theorem, trace) == theorem_traces.Replayed(
        True, found.story, found.inputs
    )
    assert not theorem_traces.replay_trace(load(script(RECORDS.format(5)))["t"], trace).violates

    document = json.loads(saved.read_text())
    for damage in (
        {"states": []},
        {"vars": ["asks"]},
        {"#meta": {**document["#meta"], "version": 99}},
        {"#meta": {**document["#meta"], "script": "a\0b"}},
        {"states": [{**document["states"][0], "asks": 3}]},
        {"states": [{**document["states"][0], "asks": [True]}]},
    ):
        saved.write_text(json.dumps(document | damage))
        with pytest.raises(TraceError):
            theorem_traces.replay_trace(theorem, theorem_traces.read_trace(saved))


@pytest.mark.parametrize(("expect", "status"), [("violated", 0), ("proved", 1), ("true", 2)])
def test_a_script_runs_directly(script, tmp_path, expect, status):
    path = script(RECORDS.format(1).replace("violated", expect))
    done = subprocess.run([sys.executable, path], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, "Traceback" in done.stderr) == (status, False)
