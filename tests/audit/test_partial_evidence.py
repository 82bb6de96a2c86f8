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


PLAIN = "id,submit,start,end,gpus"
AT = "2025-03-03T08:00:00"
RESTARTS = SACCT.replace("State", "State|Restarts")


def replaced(log, line, old, new):
    lines = log.splitlines(keepends=True)
    lines[line - 1] = lines[line - 1].replace(old, new)
    return "".join(lines)


def restarted(log, *counts):
    rows = log.splitlines()[1:]
    return RESTARTS + "".join(f"{row}|{count}\n" for row, count in zip(rows, counts, strict=True))


GANG = sacct(("8+0", 0, 0, 60, 1, 1), ("8+1", 0, 0, 60, 8, 1))
HELD = sacct((1, 0, 0, 1, 1, 1)) + "2|{}|{}|Unknown|Unknown|gres/gpu=1|1|PENDING\n"
AGAIN = [(1, 0, 0, 1, 1, 1), (1, 1, 3, 9, 1, 1)]
WAITS = f"{PLAIN},wait,state\na,0,0,9000,1,0,\n"
TOOK = f"{PLAIN},duration\na,0,100,9000,1,8900\n"
NAMED = "job,submit,start,end,gpus,state\n7,0,50,60,1,PREEMPTED\n7,60,110,120,1,\n"
TYPED = "submit,start,end,AllocTRES,ReqTRES\n0,0,9000,gres/gpu:a100=1,gres/gpu=1\n"


@pytest.mark.parametrize(
    ("log", "name", "flags", "verdict", "cause"),
    [
        (f"{PLAIN}\na,0,0,9,1\nb,0,0,9,0.0000000004\n", "capacity", "--gpus 1", "violated", ""),
        (f"{PLAIN}\n" + "".join(f"j{n},0,0,9,0.3333334\n" for n in range(3)), "capacity", "--gpus 1", "violated", ""),
        (f"{PLAIN}\n" + "".join(f"j{n},0,{n},{n + 70},0.1\n" for n in range(999)), "capacity", "--gpus 7", "holds", ""),
        (f"{PLAIN}\na,0,0,9.0000004,1\nb,0,9,19,1\n", "capacity", "--gpus 1", "unknown", "--grace"),
        (f"{PLAIN}\na,0,0,9.0000004,1\nb,0,9,19,1\n", "capacity", "--gpus 1 --grace 1ms", "holds", ""),
        (f"{PLAIN}\na,0,0,9.0000004,1\nb,0,9.0000004,19,1\n", "capacity", "--gpus 1", "holds", ""),
        ("submit,start,duration,gpus\n0,0.1,0.2,1\n0,0.3,1,1\n", "capacity", "--gpus 1", "holds", ""),
        (f"{PLAIN}\na,{AT},{AT},2025-03-03T09:00:00.00000005,1\nb,{AT},2025-03-03T09:00:00,,1\n", "capacity", "--gpus 1", "unknown", "microsecond"),
        (f"{PLAIN}\na,{17 * 10**17},{17 * 10**17},{17 * 10**17 + 1050},1\nb,{17 * 10**17},{17 * 10**17 + 1000},,1\n", "capacity", "--gpus 1 --time-unit ns", "unknown", "microsecond"),
        (GANG.replace("gpu=1", "shard=1"), "capacity", "--gpus 4", "unknown", "heterogeneous"),
        (GANG.replace("gpu=1", "shard=1"), "capacity", "--gpus 9", "holds", ""),
        (GANG.replace("gpu=8", "shard=1"), "capacity", "--gpus 1", "unknown", "parts of a GPU"),
        (replaced(GANG, 3, "2025-03-03T09:00:00", "") + sacct((9, 0, 90, 99, 8, 1)).removeprefix(SACCT), "capacity", "--gpus 9", "unknown", "has ended"),
        (sacct(("8+0", 0, 0, 60, 4, 1), ("8+1", 0, 30, 60, 4, 1), (9, 0, 0, 30, 4, 1)), "capacity", "--gpus 8", "holds", ""),
        (sacct(("8+0", 0, 9, 60, 1, 9), ("8+1", 0, 9, 60, 1, 1), (9, 1, 2, 3, 2, 5)), "no-inversion", "", "unknown", "disagree"),
        (HELD.format(AT, "2025-03-03T08:30:00"), "bounded-wait", "--max-wait 1h --endtime 2025-03-04", "violated", "15 h 30"),
        (restarted(HELD.format("2025-03-03T20:00:00", "Unknown"), 0, 1), "bounded-wait", "--max-wait 1h", "unknown", "--duplicates"),
        (f"{PLAIN},eligible\na,0,0,9000,1,\nb,1,,,1,\nc,2,60,70,1,50\n", "bounded-wait", "--max-wait 1h", "violated", ""),
        (f"{PLAIN},eligible\nb,1,9000,9100,1,99999\na,0,0,9,1,0\n", "bounded-wait", "--max-wait 1h", "unknown", "before it is eligible"),
        (restarted(sacct(*AGAIN, (2, 600, 602, 609, 1, 1)), 0, 1, 3), "bounded-wait", "--max-wait 1h", "unknown", "line 4"),
        (restarted(sacct(*AGAIN, (2, 0, 2, 9, 1, 1)), 0, 1, 3), "bounded-wait", "--max-wait 1h", "holds", ""),
        (restarted(sacct(*AGAIN), 0, 2), "bounded-wait", "--max-wait 1h", "unknown", "line 3"),
        (f"{PLAIN},restarts\na,0,0,9,1,0\nb,9000,9001,9009,1,3\n", "bounded-wait", "--max-wait 1h", "unknown", "requeued"),
        (HEAD + "a,0,50,60,1,0,PREEMPTED\na,60,110,120,1,0,\n", "bounded-wait", "--max-wait 60", "violated", ""),
        (HEAD + "a,0,50,60,1,0,\na,60,110,120,1,0,\n", "bounded-wait", "--max-wait 60", "holds", ""),
        (HEAD + "a,0,50,60,1,0,\nb,1,9,9,1,0,FAILED\n", "bounded-overtaking", "--max-overtaken 0", "violated", ""),
        (HEAD + "a,0,50,60,1,0,\nb,1,9,9,1,0,CANCELLED\n", "bounded-overtaking", "--max-overtaken 0", "holds", ""),
        (HEAD + "a,0,0,9,1,0,Done\nb,1,,8,1,0,Done\n", "capacity", "--gpus 1", "unknown", "unknown time"),
        (f"{PLAIN}\na,0,0,9,1\nbig,3,0,0,8\nb,5,5,6,1\n", "bounded-overtaking", "--max-overtaken 0", "unknown", "before it was submitted"),
        (f"{PLAIN},wait\na,9000,9001,9009,1,8000\n", "bounded-wait", "--max-wait 1h", "unknown", "'wait' is longer"),
        (f"{PLAIN},partition\na,0,0,9,1,x\nb,0,0,9,1,N/A\n", "capacity", "--gpus 1 --only-partition x", "unknown", "its partition"),
        (f'{PLAIN},partition\na,0,0,99,1,x\nb,0,,,1,"y, x"\n', "bounded-wait", "--max-wait 9 --only-partition x", "violated", ""),
        (f"{PLAIN},user\na,0,0,9,1,x\nb,0,99,100,1,\n", "bounded-wait", "--by tenant --max-wait 1h,x=9", "unknown", "its tenant"),
        (f"{PLAIN},gpus_allocated\na,0,0,9,1,1\nb,0,0,9,0,8\n", "capacity", "--gpus 8", "unknown", "'gpus_allocated'"),
        (f"{PLAIN},gpu_milli\na,0,0,9,1,1000\nb,0,0,9,0,500\n", "capacity", "--gpus 1", "unknown", "what it needs"),
        ("submit,start,end,ReqTRES,gpus_allocated\n0,0,9,gres/gpu=1,8\n", "capacity", "--gpus 4", "unknown", "'gpus_allocated'"),
        ("submit,start,end,nodes,gres\n0,0,9,1,gpu:8\n0,0,9\n", "capacity", "--gpus 8", "unknown", "fewer cells"),
        (f"{PLAIN}\na,0,0,9,gpu: 8\n", "capacity", "--gpus 4", "violated", ""),
        (WAITS + "b,1,,,1,0,PENDING\n", "bounded-wait", "--max-wait 1h", "violated", ""),
        (WAITS + "b,1,,,1,0,\n", "bounded-wait", "--max-wait 1h", "violated", ""),
        (WAITS + "b,1,,8000,1,0,CANCELLED\n", "bounded-wait", "--max-wait 1h", "violated", ""),
        (WAITS + "b,1,,8000,1,0,\n", "bounded-wait", "--max-wait 1h", "unknown", "never have started"),
        (WAITS + "b,1,,8000,1,0,COMPLETED\n", "bounded-wait", "--max-wait 1h", "holds", ""),
        (WAITS + "b,8999,,,1,7200,PENDING\n", "bounded-wait", "--max-wait 1h", "violated", "2 h"),
        (WAITS + "b,8999,,,1,7200,PENDING\n", "capacity", "--gpus 1", "holds", ""),
        (WAITS + "b,1,1,,1,,PENDING\n", "bounded-wait", "--max-wait 1h", "unknown", "never have started"),
        ("submit,wait,duration,gpus,state\n0,0,9000,1,\n1,0,0,1,Pending\n", "bounded-wait", "--max-wait 1h", "violated", ""),
        (TOOK + "b,1,1,8000,1,0\n", "bounded-wait", "--max-wait 1h", "unknown", "never have started"),
        (TOOK + "b,0,0,,1,0\n", "capacity", "--gpus 1", "unknown", "still be running"),
        (TOOK + "b,0,0,,1,0\n", "capacity", "--gpus 1 --columns end=", "holds", ""),
        (HEAD + "a,0,9,99,1,0,\nb,0,0,0,1,0,RUNNING\n", "capacity", "--gpus 1", "unknown", "still be running"),
        (f"{PLAIN},duration,workers\na,0,0,10,2,20,2\nb,0,10,20,2,10,1\n", "capacity", "--gpus 4", "unknown", "conflicts"),
        (TYPED + '0,0,9,"cpu=128,gre+",\n', "capacity", "--gpus 1", "unknown", "what it needs"),
        (TYPED + '0,0,9,"gres/gpu=1,me+",\n', "capacity", "--gpus 2", "holds", ""),
        (f"{PLAIN}\na,0,5000,9000,1\n", "bounded-wait", "--max-wait 1=1h,1.0=2h", "violated", ""),
        (NAMED, "bounded-wait", "--max-wait 60", "unknown", "of its name"),
        (NAMED, "bounded-wait", "--max-wait 60 --columns name=", "holds", ""),
        (TYPED + "1,,,,gres/gpu=8\n", "bounded-wait", "--max-wait 1h --gpu-tres gres/gpu:a100", "unknown", "what it needs"),
        (TYPED + '1,,,,"gres/gpu=8,gres/gpu:t4=8"\n', "bounded-wait", "--max-wait 1h --gpu-tres gres/gpu:a100", "holds", ""),
        (TYPED + "1,8000,9000,gres/gpu=8,gres/gpu=8\n", "bounded-wait", "--max-wait 1h --gpu-tres gres/gpu:a100", "holds", ""),
        ("submit,start,end,AllocGRES,ReqGRES\n0,0,9000,gpu:1,\n1,,,,PER_TASK:gpu:1\n", "bounded-wait", "--max-wait 1h", "unknown", "what it needs"),
    ],
    ids=lambda value: value[-24:],
)  # fmt: skip
def test_nothing_that_a_row_says_is_lost_on_the_way(check, log, name, flags, verdict, cause):
    result = check(log, name, flags)
    assert (result["verdict"], cause in result["reason"]) == (verdict, True), result["reason"]


LONG = HEAD + "a,0,10,9000,1,0,Done\n"
STAYS = sacct((1, 0, 0, 10, 1, 1), (2, 10, 10, 600, 1, 1))
REQUEUED = replaced(STAYS, 2, "COMPLETED", "REQUEUED")
ONE = "; MaxProcs: 1\n1 0 9 9000 1 -1 -1 1 9 -1 1 1 1 -1 1 -1 -1 -1\n"
GRES = "submit,start,end,nodes,gres\n0,0,9,1,gpu:1\n0,0,9,1,"
DAYS = f"{PLAIN}\na,2025-03-03,2025-03-03,2025-03-03,8\n"
NAMESAKES = sacct(("train", 0, 40, 50, 1, 1), ("train", 51, 91, 99, 8, 1)).replace("ID", "Name")
FITS, SOON = ("capacity", "--gpus 1"), ("bounded-wait", "--max-wait 1h")


@pytest.mark.parametrize(
    ("log", "name", "flags", "verdict", "cause"),
    [
        (LONG + "b,1,,80,1,0,Terminated\n", *FITS, "unknown", "not understood"),
        (LONG + "b,1,,80,1,0,Terminated\n", "capacity", "--gpus 1 --columns state=", "holds", ""),
        (LONG + "b,1,,80,1,0,N/A\n", *FITS, "holds", ""),
        (LONG + "b,1,,80,1,0,EXIT\n", *FITS, "holds", ""),
        (LONG + "b,1,1,9,1,0,Terminated\n", *FITS, "holds", ""),
        (LONG + "b,1,1,,1,0,Terminated\n", *FITS, "unknown", "not understood"),
        (LONG + "b,1,1,1,1,0,Active\n", *FITS, "unknown", "not understood"),
        (LONG + "b,1,1,,1,0,Held\n", *SOON, "unknown", "not understood"),
        (LONG + "b,,,,1,0,Held\n", *SOON, "unknown", "no time of submission"),
        (LONG + "b,1,,,1,0,Not started\n", *SOON, "violated", ""),
        (HEAD + "a,0,3000,3100,1,0,Evicted\na,3100,6100,6200,1,0,\n", *SOON, "violated", ""),
        (HEAD + "a,0,3000,3100,1,0,Bumped\na,3100,6100,6200,1,0,\n", *SOON, "unknown", "later run"),
        (HEAD + "a,0,0,5000,1,0,PREEMPTED\na,0,5010,6000,1,0,\n", *SOON, "unknown", "later run"),
        (LONG + "b,1,,1,1,0,PENDING\n", *SOON, "unknown", "still be waiting"),
        (LONG + "b,1,1,5,1,0,RUNNING\n", *FITS, "unknown", "still be running"),
        (LONG.replace("end", "deletion_time") + "b,1,1,5,1,0,Running\n", *FITS, "holds", ""),
        (LONG.replace("end", "deletion_time") + "b,1,,5,1,0,Pending\n", *SOON, "holds", ""),
        (f"{PLAIN},eligible,state\na,0,0,99,1,0,\nb,1,,80,1,,Done\n", *FITS, "unknown", "unknown time"),
        (REQUEUED, *SOON, "unknown", "next wait or run"),
        (REQUEUED + REQUEUED.removeprefix(SACCT), *SOON, "unknown", "next wait or run"),
        (REQUEUED + sacct((1, 11, 11, 12, 0, 1)).removeprefix(SACCT), *SOON, "holds", ""),
        (REQUEUED + sacct((1, 500, 500, 501, 1, 1)).removeprefix(SACCT), *SOON, "unknown", "next wait or run"),
        (replaced(STAYS, 2, "COMPLETED", "RESIZING"), "capacity", "--gpus 8", "unknown", "next wait or run"),
        (replaced(STAYS, 2, "COMPLETED", "PREEMPTED"), *SOON, "holds", ""),
        (f"{PLAIN},state,partition\na,0,0,9,1,REQUEUED,x\na,9,9,9000,1,,y\n", "bounded-wait", "--max-wait 1h --only-partition x", "holds", ""),
        (ONE + "2 0 0 9 1 -1 -1 1 9 -1 2 1 1 -1 1 -1 -1 -1\n", *SOON, "unknown", "next wait or run"),
        (ONE + "2 0 0 -1 -1 -1 -1 1 9 -1 1 1 1 -1 1 -1 -1 -1\n", *FITS, "unknown", "may have run"),
        (ONE + "2 0 0 -1 1 -1 -1 1 9 -1 5 1 1 -1 1 -1 -1 -1\n", *FITS, "unknown", "may have run"),
        (ONE + "2 0 0 -1 -1 -1 -1 1 9 -1 5 1 1 -1 1 -1 -1 -1\n", *FITS, "holds", ""),
        (GRES + "gpu_a100:2\n", *FITS, "unknown", "what it needs"),
        (GRES + "gpumem:20g\n", *FITS, "unknown", "what it needs"),
        (GRES + '"gres/gpumem=0,tmpdisk:9"\n', *FITS, "holds", ""),
        (sacct(*[("1.23457E+07", 0, 0, 9, 1, 1)] * 2), *FITS, "unknown", "--copies"),
        (sacct(*[("1234567_1+", 0, 0, 9, 1, 1)] * 2), *FITS, "unknown", "--copies"),
        (sacct(*[("1234567_1", 0, 0, 9, 1, 1)] * 2), *FITS, "holds", ""),
        (NAMESAKES, *SOON, "holds", ""),
        (NAMESAKES.replace("State", "Note"), *SOON, "unknown", "whole JobID"),
        (NAMESAKES, "bounded-wait", "--max-wait 1d,8=30m", "violated", ""),
        (DAYS, *FITS, "unknown", "no time of day"),
        (DAYS, *SOON, "unknown", "no time of day"),
        (DAYS, "bounded-wait", "--max-wait 1d", "holds", ""),
        (HEAD + ",,,,-,-,-\na,0,0,9,1,0,\n", *FITS, "holds", ""),
    ],
    ids=lambda value: value[-24:],
)  # fmt: skip
def test_a_row_is_certain_only_if_its_state_and_its_times_are(
    check, log, name, flags, verdict, cause
):
    result = check(log, name, flags)
    assert (result["verdict"], cause in result["reason"]) == (verdict, True), result["reason"]


@pytest.mark.parametrize(
    ("log", "flags", "words"),
    [
        (f"{PLAIN}\na,0,0,9,8\n{PLAIN},user\nc,0,0,9,1,x\n", "", ":2: this looks like a job"),
        (f"{PLAIN}\na,0,0,9,1\nb,0,0,9,a100:8\n", "", "gpu:a100:2"),
        (f"{PLAIN}\na,0,0,9,1\nb,0,0,9,a100=8\n", "", "gpu:a100:2"),
        (f"{PLAIN}\na,0,0,9,1\nb,0,0,9,num=8:mode=shared\n", "", "gpu:a100:2"),
        (f"{PLAIN}\na,0,0,9,1\nb,0,0,9,gpu:0.5\n", "", "whole number"),
        (f"{PLAIN}\na,0,0,9,1\nb,0,0,9,gpu:2k\n", "", "whole number"),
        (f'{PLAIN}\na,0,0,9,1\nb,0,0,9,"cpu=4,nvidia.com/gpu=8"\n', "", "--gpu-tres"),
        (f"{PLAIN}\na,0,0,9,1\nb,0,0,9,cpu=4;gres/gpu=8\n", "", "between commas"),
        (f"{PLAIN}\na,0,0,9,1\n", "--max-growth 0", "never be compared"),
        (WAITS + "b,1,,,1,1e14,PENDING\n", "", ":3: this job waits for over 300 years"),
        (TYPED, "--gpu-tres gres/gpu:a100,gres/gpu:h1OO", "no job has any 'gres/gpu:h1OO'"),
    ],
    ids=lambda value: value[-24:],
)
def test_what_would_be_passed_over_is_refused(tmp_path, capsys, log, flags, words):
    (path := tmp_path / "log").write_text(log)
    assert main(["audit", str(path), "--gpus", "8", "--property", "capacity", *flags.split()]) == 2
    assert words in capsys.readouterr().err


def test_no_stray_time_stretches_the_quarters_of_a_backlog(check):
    def at(seconds):
        return (datetime(2025, 3, 3) + timedelta(seconds=seconds)).isoformat()

    rows = (f"s{n},{at(4 * n)},{at(12 * n)},{at(12 * n + 1)},1\n" for n in range(30))
    slow, never = f"{PLAIN}\n{''.join(rows)}", "1970-01-01T01:00:00"
    for row, flags in (
        (f"x,{at(5)},{never},{never},1", ""),
        (f"x,,{at(-9000)},{at(-8999)},1", ""),
        (f"x,{at(9000)},{at(9000)},{at(9001)},1", f"--endtime {at(120)}"),
    ):
        assert check(f"{slow}{row}\n", "steady-backlog", flags)["verdict"] == "violated", row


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


def in_two_parts(rows):
    return [[f"{job}+{part}", *rest] for job, *rest in rows for part in (0, 1)]


@pytest.mark.parametrize(
    ("text", "most_runs", "shaped"),
    [(as_csv, 1, list), (as_sacct, 3, list), (as_sacct, 1, in_two_parts)],
)
@pytest.mark.parametrize("logs", [60, pytest.param(700, marks=pytest.mark.slow)])
def test_no_blank_cell_turns_a_verdict_round(tmp_path, logs, text, most_runs, shaped):
    def verdicts(rows, bounds, by):
        (path := tmp_path / "log").write_text(text(rows))
        history = read_history(path)
        window = Window.of(history, "2025-03-03T08:00" if history.zone else None)
        found = audit(history, bounds, by, window=window).checks
        return {name: check.verdict.value for name, check in found.items()}

    rng, seen = random.Random(0), Counter()
    for _ in range(logs):
        rows, by = random_runs(rng, most_runs), rng.choice(["need", "priority"])
        parts = len(shaped(rows)) // len(rows)
        first_class = str(rows[0][4] * parts if by == "need" else rows[0][5])
        rows = shaped(rows)
        bounds = Bounds(
            gpus=7 * parts,
            wait=rng.choice([20, 40]),
            wait_by_class=rng.choice([{}, {first_class: 8}, {first_class: 99}]),
            overtaken=rng.randint(0, 2),
            growth=rng.randint(0, 2),
        )
        whole, columns = verdicts(rows, bounds, by), rng.choices(range(1, 6), k=rng.randint(1, 2))
        for row in rng.sample(rows[parts:], 2):
            row[rng.choice(columns)] = ""
        for name, verdict in verdicts(rows, bounds, by).items():
            seen[name, verdict] += 1
            if whole[name] != "unknown":
                assert verdict in (whole[name], "unknown"), (name, rows, by, bounds)
    assert len(seen) >= 13, seen
