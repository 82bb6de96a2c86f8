import json
from typing import NamedTuple

import itf_py
import pytest

from schedproof.kernel.findings import Run
from schedproof.kernel.replay.judge import judge
from schedproof.project.traces import itf
from schedproof.project.traces.itf_values import Decoder, check, encode
from schedproof.project.traces.regression import replay
from schedspec import State, Submit
from schedspec.policies import first_fit
from specimens import Door, T, everyone, pool, shop, starving_run

MACHINE = pool(first_fit)


def written(folder, machine, violation, **options):
    path = folder / "counterexamples" / "it.itf.json"
    itf.write(path, machine, violation, model=folder / "models" / "it.toml", **options)
    return path


@pytest.fixture
def path(tmp_path):
    violation = judge(MACHINE, "no-starvation", starving_run(MACHINE))
    return written(tmp_path, MACHINE, violation, survivors=[tmp_path / "models" / "fcfs.toml"])


def test_a_trace_names_its_property_model_and_victim(path, tmp_path):
    meta = json.loads(path.read_text())["#meta"]
    assert (meta["version"], meta["property"]) == (1, "no-starvation")
    assert (meta["model"], meta["victim"]) == ("../models/it.toml", {"#bigint": "1"})
    trace = itf.read(path)
    assert trace.model == tmp_path.resolve() / "models" / "it.toml"
    assert [survivor.name for survivor in trace.survivors] == ["fcfs.toml"]
    assert trace.run(MACHINE) == starving_run(MACHINE)
    assert [file.name for file in path.parent.iterdir()] == [path.name]


def test_an_outside_reader_understands_it(path):
    trace = itf_py.trace_from_json(json.loads(path.read_text()))
    assert (trace.vars, trace.loop, len(trace.states)) == (["event", "state"], 4, 7)
    assert trace.states[2].values["event"].need == 8
    assert [(job.id, job.waited) for job in trace.states[-1].values["state"].jobs] == [
        (1, 2),
        (3, 0),
    ]


def test_any_machine_can_be_traced(tmp_path):
    machine = shop(True)
    run = Run(machine.initial, (Door.ENTER, Door.SERVE, Door.ENTER, Door.ENTER, Door.SERVE), 3)
    path = written(tmp_path, machine, judge(machine, "fair", run))
    assert "null" not in path.read_text()
    last = itf_py.trace_from_json(json.loads(path.read_text())).states[-1].values
    assert (last["event"].value, last["state"].flags) == ("SERVE", {1, 2})
    assert replay(machine, itf.read(path)).violation.run == run


def test_a_trace_beyond_the_scope_carries_its_own_start(tmp_path):
    machine, run = pool(everyone), Run(State(3), (Submit(2, 10**30), Submit(3, 1), T))
    path = written(tmp_path, machine, judge(machine, "capacity", run, beyond_scope=True))
    replayed = replay(machine, itf.read(path))
    assert (replayed.difference, replayed.violation.run) == (None, run)


class Mixed(NamedTuple):
    door: Door
    rest: object


@pytest.mark.parametrize(
    "rest", [None, -(10**40), True, "é\n", 0.25, (), (1, "a"), frozenset({(1, 2)}), {1: (None,)}]
)
def test_values_come_back_as_they_were(rest):
    value = Mixed(Door.ENTER, rest)
    data = json.loads(json.dumps(encode(value)))
    check(data)
    assert repr(Decoder([value]).decode(data)) == repr(value)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le"])
def test_editors_may_save_it_as_they_like(path, encoding):
    clean = itf.read(path)
    path.write_bytes(path.read_text().replace("\n", "\r\n").encode(encoding))
    assert itf.read(path) == clean


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ('"vars"', "vars", r"json:\d+: not valid JSON at column 3"),
        ('"version": 1', '"version": 2', "trace version 2; this schedproof reads version 1"),
        ('"version": 1,', "", "not a schedproof trace"),
        ('"property": "no-starvation"', '"property": 3', "property must be a string"),
        ('"no-starvation"', '"no-starving"', "Did you mean 'no-starvation'"),
        ('"survivors"', '"survivers"', "Did you mean 'survivors'"),
        ('"../models/fcfs.toml"', "7", "7 is not a path"),
        ('"../models/it.toml"', r'"a\u0000b"', "is not a path"),
        ('"loop": 4', '"loop": 6', "loop must be the index"),
        ('"loop": 4', '"loop": true', "loop must be the index"),
        ('"loop": 4', '"lop": 4', "Did you mean 'loop'"),
        ('"loop": 4,', "", "needs a loop"),
        ('"loop": 4', '"loop": ' + "9" * 5000, "too many digits"),
        ('"event": {"tag": "Tick"', '"evnt": {"tag": "Tick"', r"states\[4\]: it has no event"),
        ('"tag": "Tick"', '"tag": "Tock"', r"states\[4\]: .*Did you mean 'Tick'"),
        ('"tag": "Tick"', '"tag": "Job"', r"states\[4\]: cannot build"),
        ('{"need": {"#bigint": "8"}', '{"ned": {"#bigint": "8"}', "Did you mean 'need'"),
        ('{"need": {"#bigint": "8"}', '{"need": "8"', "need must be an integer"),
        ('{"#bigint": "8"}', "8", "8 is not an ITF value"),
        ('{"#bigint": "8"}', "null", "null is not an ITF value"),
        ('{"#bigint": "8"}', '{"#bigint": "8.5"}', "must hold digits"),
        ('{"#bigint": "8"}', "[" * 200 + "]" * 200, "nested more than 100"),
        ('{"#bigint": "8"}', "[" * 100_000 + "]" * 100_000, "nested more than 100"),
    ],
    ids=lambda text: text[:24],
)
def test_damage_is_explained(path, old, new, complaint):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(itf.TraceError, match=complaint) as caught:
        replay(MACHINE, itf.read(path))
    assert path.name in str(caught.value)


@pytest.mark.parametrize(
    ("content", "complaint"),
    [(b"", "not valid JSON"), (b"[]", "expected a JSON object"), (b"{\xff\xfe\xfd", "not valid")],
)
def test_other_files_are_no_traces(path, content, complaint):
    path.write_bytes(content)
    with pytest.raises(itf.TraceError, match=complaint):
        itf.read(path)


def test_a_huge_file_is_refused(path):
    with path.open("r+b") as file:
        file.truncate(itf.MOST_BYTES + 1)
    with pytest.raises(itf.TraceError, match="larger than the limit"):
        itf.read(path)
