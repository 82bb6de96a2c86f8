"""A log that lacks something gives the verdict of the whole log, or `unknown`."""

# ruff: noqa: E501 (a case is a line)
import json
import random
from collections import Counter
from datetime import datetime, timedelta
from pathlib import Path

import pytest

from schedproof.cli import main
from schedproof.tools.audit.auditing import audit
from schedproof.tools.audit.checks import Bounds
from schedproof.tools.audit.window import Window
from schedproof.tools.histories.formats import read_history

LOGS = Path(__file__).parents[1] / "histories/logs"
HEAD = "id,submit,start,end,gpus,priority,state\n"
SACCT = "JobID|Submit|Eligible|Start|End|AllocTRES|Priority|State\n"


@pytest.fixture
def check(tmp_path, capsys):
    def check(log, name, flags=""):
        path = LOGS / log
        if "\n" in log:
            (path := tmp_path / "log").write_text(log)
        status = main(["audit", str(path), "--json", "--property", name, *flags.split()])
        report = json.loads(capsys.readouterr().out)
        (result,) = report["results"]
        assert status == {"holds": 0, "violated": 1}.get(result["verdict"], 3)
        return {**result, "scope": report["scope"]}

    return check


def sacct(*jobs):
    """Each job is an id, three or four times in minutes from 08:00, GPUs and a priority."""
    lines = []
    for name, *times, gpus, priority in jobs:
        times = times if len(times) == 4 else [times[0], *times]
        dates = [(datetime(2025, 3, 3, 8) + timedelta(minutes=t)).isoformat() for t in times]
        lines.append(f"{name}|{'|'.join(dates)}|gres/gpu={gpus}|{priority}|COMPLETED\n")
    return SACCT + "".join(lines)


@pytest.mark.parametrize(
    ("log", "name", "flags", "verdict", "words"),
    [
        ("audit-running-before-log.csv", "capacity", "--gpus 8", "violated", {"peak": 12}),
        ("array-tasks-dropped-as-copies.csv", "capacity", "--gpus 2", "violated", {"peak": 4}),
        # Slurm's source adds ReqGRES up over the nodes; --gres, spelled alike, is for each node.
        ("sacct-reqgres-per-node.txt", "capacity", "--gpus 16", "unknown", "up to 34 GPUs"),
        ("sacct-reqgres-per-node.txt", "capacity", "--gpus 16 --columns nodes=NNodes", "violated", {"peak": 34}),
        ("sacct-reqgres-per-node.txt", "capacity", "--gpus 16 --columns nodes=", "holds", {"peak": 10}),
        ("sacct-reqgres-per-node.txt", "capacity", "--gpus 34", "holds", ""),
        ("sacct-reqgres-per-node.txt", "capacity", "--gpus 8", "violated", ""),
        ("swf-preemption-yes.swf", "capacity", "", "violated", {"peak": 12}),
        ("swf-preemption-double.swf", "capacity", "", "holds", {"peak": 8}),
        ("swf-preemption-double.swf", "bounded-wait", "--max-wait 49", "violated", {"longest": 50}),
        ("sacct-requeued-with-duplicates.txt", "bounded-wait", "--max-wait 12h", "violated", "20 h"),
        ("sacct-requeued-as-documented.txt", "bounded-wait", "--max-wait 12h", "unknown", "--duplicates"),
        ("sacct-window-whole.txt", "no-inversion", "--gpus 8", "holds", ""),
        ("sacct-window-from-03-04.txt", "no-inversion", "--gpus 8", "holds", "2025-03-04 02:00"),
        ("sacct-window-from-03-04.txt", "no-inversion", "--gpus 8 --starttime 2025-03-04", "holds", ""),
        ("sacct-window-from-03-04.txt", "no-inversion", "--gpus 8 --starttime 2025-03-01", "violated", ""),
        ("sacct-window-from-03-04.txt", "bounded-overtaking", "--max-overtaken 1", "unknown", "--starttime"),
        ("sacct-future-eligible.txt", "bounded-wait", "--max-wait 1h", "holds", {"longest": 1200}),
        ("sacct-future-eligible.txt", "bounded-wait", "--max-wait 1h --endtime 2025-03-03T10:00", "violated", ""),
        ("sacct-deadline.txt", "no-inversion", "--gpus 8", "holds", ""),
        ("sacct-het.txt", "capacity", "--gpus 12", "holds", {"peak": 12}),
        ("sacct-shard.txt", "capacity", "--gpus 1", "unknown", "parts of a GPU"),
        ("sacct-shard.txt", "capacity", "--gpus 2", "holds", ""),
        ("sacct-shard.txt", "capacity", "--gpus 1 --shards-per-gpu 8", "violated", {"peak": 1.5}),
    ],
)  # fmt: skip
def test_logs_that_are_easily_misread(check, log, name, flags, verdict, words):
    result = check(log, name, flags)
    assert result["verdict"] == verdict
    assert words.items() <= result.items() if isinstance(words, dict) else words in result["reason"]


TWICE = HEAD + "a,0,0,9,1,0,\na,0,0,9,1,0,\n"
SWF = "; MaxProcs: 8\n1 0 0 9 6 -1 -1 6 9 -1 1 1 1 -1 1 -1 -1 -1\n2 0 0 9 6 -1 -1 6 9 -1 1 2 1 -1 2 -1 -1 -1\n"
OVERTAKEN = sacct((1, 0, 0, 60, 4, 1), (2, 1, 60, 90, 4, 9), (3, 2, 2, 70, 1, 1))


@pytest.mark.parametrize(
    ("log", "name", "flags", "verdict", "cause"),
    [
        (TWICE, "capacity", "--gpus 1", "unknown", "--copies"),
        (TWICE, "capacity", "--gpus 1 --copies keep", "violated", ""),
        (TWICE, "capacity", "--gpus 1 --copies drop", "holds", ""),
        (TWICE, "capacity", "--gpus 2", "holds", ""),
        (HEAD + "a,0,0,9,1,0,\nb,0,0,9,,0,\n", "capacity", "--gpus 99", "unknown", "what it needs"),
        (HEAD + "a,0,0,9,1,0,\nb,0,,9,,0,\n", "capacity", "--gpus 1", "holds", ""),
        (HEAD + "a,0,0,9,1,0,\nb,0,0,9,,0,\n", "bounded-wait", "--max-wait 1", "holds", ""),
        (HEAD + "a,0,0,9,1,0,\nb,,5,9,1,0,\n", "bounded-wait", "--max-wait 1d", "unknown", "line 3"),
        (HEAD + "a,0,0,9,1,0,\nb,,5,9,1,0,\n", "capacity", "--gpus 1", "violated", ""),
        (HEAD + "a,0,0,9,1,0,\nb,1,5,3,1,0,\n", "capacity", "--gpus 1", "unknown", "ends before"),
        (HEAD + "a,0,0,9,1,0,\nb,1\n", "capacity", "--gpus 1", "unknown", "fewer cells"),
        (HEAD + "a,0,0,,1,0,FAILED\nb,1,5,9,1,0,\n", "capacity", "--gpus 1", "unknown", "has ended"),
        (HEAD + "a,,,5,1,0,\nb,,,9,1,0,\n", "capacity", "--gpus 1", "violated", ""),
        (HEAD + "a,,,,1,0,Pending\nb,0,0,9,1,0,\n", "capacity", "--gpus 1", "holds", ""),
        (HEAD + "sum,0,0,9,1,0,\nb,0,0,9,1,0,\n", "capacity", "--gpus 1", "violated", ""),
        ("start,end,gpus\n0,9,1\n5,9,1\n", "capacity", "--gpus 1", "violated", ""),
        ("start,end,gpus\n0,9,1\n", "bounded-wait", "--max-wait 1", "unknown", "submit=COLUMN"),
        ("submit,start,end,gres\n0,0,9,gpu:8\n", "capacity", "--gpus 8", "unknown", "each of its nodes"),
        ("submit,start,end,gpus,workers\n0,0,9,4,2\n", "capacity", "--gpus 4", "unknown", "workers"),
        ("submit,start,end,gpus,nodes\n0,0,9,2,4\n", "capacity", "--gpus 4", "unknown", "each of its nodes"),
        ("submit,start,end,gpus,nodes\n0,0,9,4,2\n", "capacity", "--gpus 4", "holds", ""),
        ("submit,start,end,gpus,gpus_allocated\n0,0,9,2,8\n", "capacity", "--gpus 4", "unknown", "'gpus_allocated'"),
        (HEAD + "a,0,0,900,1,0,\nb,1,,,1,0,CANCELLED\n", "bounded-wait", "--max-wait 60", "unknown", "left the queue"),
        (HEAD + "a,0,0,9,1,0,\nTotal,0,0,9,1,0,\n", "capacity", "--gpus 1", "holds", ""),
        (SWF, "capacity", "--only-queue 1", "unknown", "share the 8 GPUs"),
        (SWF, "capacity", "--only-queue 1 --gpus 6", "holds", ""),
        ("; Preemption: TS\n" + SWF, "capacity", "", "unknown", "sliced"),
        (OVERTAKEN, "no-inversion", "--gpus 8", "unknown", "--starttime"),
        (OVERTAKEN, "no-inversion", "--gpus 8 --starttime 2025-03-03", "violated", ""),
        (sacct(("5_0", 0, 0, 9, 1, 1), ("5_1", 60, 62, 62, 70, 1, 1)), "bounded-wait", "--max-wait 1h", "unknown", "--duplicates"),
        (OVERTAKEN, "bounded-overtaking", "--max-overtaken 1", "holds", ""),
        (HEAD + "a,0,0,9,1,9,\nb,1,99,100,1,,\n", "bounded-wait", "--by priority --max-wait 9=60", "unknown", "no priority"),
        (HEAD + "a,0,0,9,1,0,\nb,1,99,100,1,,\n", "bounded-wait", "--by priority --max-wait 0=60", "unknown", "no priority"),
        (HEAD + "a,0,0,9,1,0,\nb,1,99,100,1,,\n", "bounded-wait", "--by priority --max-wait 70,0=60", "violated", ""),
        ("submit,start,end,gpus,workers\n0,0,9,8,1\n1,99,100,4,2\n", "bounded-wait", "--max-wait 1d,8=60", "unknown", "workers"),
        (HEAD + "a,0,0,9,1,5,\nb,10,50,60,,5,\nc,11,20,30,,1,\nd,70,70,79,1,9,\n", "no-inversion", "--gpus 8", "unknown", "what it needs"),
        ("submit,start,end,gpus,partition\n0,0,9,1,a\n1,99,100,1,\n", "bounded-wait", "--max-wait 60 --only-partition a", "unknown", "its partition"),
        (sacct((1, 0, 0, 1, 1, 1), (2, 0, 50, 60, 1, 1), (2, 60, 110, 120, 1, 1)).replace("gres/gpu=1", "gres/gpu=2", 1).replace("gres/gpu=1", ""), "bounded-wait", "--max-wait 1h", "unknown", "what it needs"),
        (sacct((1, 0, 0, 1, 2, 1), (2, 0, 40, 60, 1, 1), (2, 60, 110, 120, 2, 1)), "bounded-wait", "--max-wait 1d,1=1h", "violated", ""),
        (sacct((1, 0, 0, 420, 430, 1, 1), (1, 430, 432, 850, 860, 1, 1)), "bounded-wait", "--max-wait 12h", "violated", "13 h 58"),
    ],
    ids=lambda value: value[-24:],
)  # fmt: skip
def test_what_is_in_doubt_decides_only_if_it_could_matter(check, log, name, flags, verdict, cause):
    result = check(log, name, flags)
    assert (result["verdict"], cause in result["reason"]) == (verdict, True), result["reason"]


def test_the_table_hides_no_large_job(tmp_path, capsys):
    rows = "".join(f"0,{at},99,1,u{at}\n" for at in range(1, 21))
    (path := tmp_path / "log").write_text(
        f"submit,start,end,gpus,user\n{rows}0,0,9,8,zed\n,,9,64,a\n"
    )
    main(["audit", str(path), "--by", "tenant"])
    out = capsys.readouterr().out
    assert "\nzed " in out and "and 1 job of up to 64 GPUs" in out and "and 5 more" in out


def test_a_backlog_is_not_said_to_grow_if_rows_in_doubt_may_have_waited_early(check):
    slow = HEAD + "".join(f"s{n},{4 * n},{12 * n},{12 * n + 1},1,0,\n" for n in range(30))
    assert check(slow, "steady-backlog")["verdict"] == "violated"
    early = "".join(f"e{n},,30,31,1,0,\n" for n in range(20))
    assert check(slow + early, "steady-backlog")["verdict"] == "unknown"


def test_a_backlog_does_not_grow_because_the_export_omits_its_past(check):
    steady = [(n, n * 10, n * 10 + 100, n * 10 + 105, 1, 1) for n in range(2, 40)]
    result = check(sacct((1, -20_000, -20_000, 300, 1, 1), *steady), "steady-backlog")
    assert result["verdict"] == "holds"
    assert "from 2025-03-03 10:05:00" in result["scope"]


def random_runs(rng, most_runs):
    rows = [[1, 0, 0, 1, 1, rng.randrange(3), "COMPLETED"]]
    for job, submit in enumerate(sorted(rng.choices(range(60), k=rng.randint(2, 7))), 2):
        need, priority = rng.choice([1, 2, 4]), rng.randrange(3)
        for state in ["REQUEUED"] * rng.randrange(most_runs) + ["COMPLETED"]:
            start = submit + rng.choice([0, 0, 0, 3, 11, 30])
            rows.append(
                [job, submit, start, submit := start + rng.randint(1, 15), need, priority, state]
            )
    return rows  # fmt: skip


def as_sacct(rows):
    def line(job, submit, start, end, need, priority, state):
        times = (submit, submit, start, end)
        dates = [
            t if t == "" else (datetime(2025, 3, 3, 8) + timedelta(seconds=t)).isoformat()
            for t in times
        ]
        return f"{job}|{'|'.join(dates)}|{need and f'gres/gpu={need}'}|{priority}|{state}\n"  # fmt: skip

    return SACCT + "".join(line(*row) for row in rows)


def as_csv(rows):
    return HEAD + "".join(",".join(map(str, row)) + "\n" for row in rows)


@pytest.mark.parametrize(("text", "most_runs"), [(as_csv, 1), (as_sacct, 3)])
@pytest.mark.parametrize("logs", [60, pytest.param(700, marks=pytest.mark.slow)])
def test_no_blank_cell_turns_a_verdict_round(tmp_path, logs, text, most_runs):
    def verdicts(rows, bounds, by):
        (path := tmp_path / "log").write_text(text(rows))
        history = read_history(path)
        window = Window.of(history, "2025-03-03T08:00" if history.zone else None)
        found = audit(history, bounds, by, window=window).checks
        return {name: check.verdict.value for name, check in found.items()}

    rng, seen = random.Random(0), Counter()
    for _ in range(logs):
        rows, by = random_runs(rng, most_runs), rng.choice(["need", "priority"])
        first_class = str(rows[0][4 if by == "need" else 5])
        bounds = Bounds(
            gpus=7,
            wait=rng.choice([20, 40]),
            wait_by_class=rng.choice([{}, {first_class: 8}, {first_class: 99}]),
            overtaken=rng.randint(0, 2),
            growth=rng.randint(0, 2),
        )
        whole, columns = verdicts(rows, bounds, by), rng.choices(range(1, 6), k=rng.randint(1, 2))
        for row in rng.sample(rows[1:], 2):
            row[rng.choice(columns)] = ""
        for name, verdict in verdicts(rows, bounds, by).items():
            seen[name, verdict] += 1
            if whole[name] != "unknown":
                assert verdict in (whole[name], "unknown"), (name, rows, by, bounds)
    assert len(seen) >= 13, seen
