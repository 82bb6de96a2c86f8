"""What the records of Slurm, SWF and public traces mean, and what other formats are told."""

# ruff: noqa: E501 (a case is a line)
import bz2
import json
import lzma
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import pytest

from schedproof.inputs import BadInput
from schedproof.tools.histories.cells import BLOCK_ROWS
from schedproof.tools.histories.formats import read_history
from schedproof.tools.histories.other_formats import SACCT
from schedproof.tools.histories.read_options import ReadOptions

LOGS = Path(__file__).parent / "logs"
TIMES = "2025-03-03T08:00:00|2025-03-03T08:00:00|2025-03-03T09:00:00"


@pytest.fixture
def read(tmp_path):
    def read(content, **reading):
        path = tmp_path / "log"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        history = read_history(path, ReadOptions(**reading))
        assert history.rows == len(history) + sum(c.rows for c in history.counts if c.left_out)
        return history

    return read


def counts(history):
    return {count.key: count.rows for count in history.counts}


def jobs(history):
    whole = history.workload(1000)
    return list(
        zip(whole.submit.tolist(), whole.duration.tolist(), whole.share.tolist(), strict=True)
    )


@pytest.mark.parametrize(
    ("name", "expected", "words"),
    [
        ("sacct-het.txt", [(0, 3600, 12)], "one gang"),
        ("sacct-shard.txt", [(0, 3600, 1), (0, 3600, 1)], "parts of a GPU"),
        ("sacct-requeued-with-duplicates.txt", [(0, 7800, 8), (72_540, 1200, 8)], "requeued"),
        ("swf-preemption-yes.swf", [(0, 200, 8), (10, 50, 4)], "preempted"),
        ("swf-preemption-double.swf", [(0, 200, 8), (100, 50, 8)], "preempted"),
        ("columns-not-recognised.csv", [(0, 100, 2), (5, 50, 8)], "estimate=wallclock_req"),
        (
            "duration-beats-end-silently.csv",
            [(0, 1000, 8), (100, 1000, 8), (1500, 1000, 8)],
            "'duration' conflicts with the start and 'end_time'",
        ),
    ],
)
def test_the_jobs_that_a_simulation_gets(name, expected, words):
    history = read_history(LOGS / name)
    assert jobs(history) == expected
    assert words in "\n".join(history.summary())


def test_a_policy_is_said_to_get_true_durations_only_for_want_of_estimates():
    def said(name):
        return "true duration" in "".join(read_history(LOGS / name).workload(64).summary())

    assert (said("simulate-hides-big-jobs.csv"), said("columns-not-recognised.csv")) == (
        True,
        False,
    )


def test_a_part_of_a_gang_that_ends_early_frees_its_gpus(read):
    short = TIMES.replace("09:00", "08:10")
    history = read(
        "JobID|Submit|Start|End|AllocTRES\n"
        f"8+0|{TIMES}|cpu=1\n8+1|{short}|gres/gpu=4\n8+2|{TIMES}|gres/gpu=2\n"
    )
    runs = zip(history.start, history.end, history.share, history.queued, strict=True)
    assert list(runs) == [(0, 600, 6, True), (600, 3600, 2, False)]
    assert jobs(history) == [(0, 3600, 6)]


def test_exports_that_overlap_give_each_job_once(read):
    running = "2025-03-03T08:00:00|2025-03-03T08:00:00|Unknown"
    history = read(
        f"JobID|Submit|Start|End|AllocTRES\n1|{running}|gres/gpu=1\n2|{TIMES}|gres/gpu=2\n"
        f"JobID|Submit|Start|End|AllocTRES\n1|{TIMES}|gres/gpu=1\n2|{TIMES}|gres/gpu=2\n"
    )
    assert (sorted(jobs(history)), history.doubts) == ([(0, 3600, 1), (0, 3600, 2)], ())


@pytest.mark.parametrize(
    ("headings", "cells", "reading", "share"),
    [
        ("NNodes|ReqGRES", "4|PER_NODE:gpu:8", {}, 32),
        ("NNodes|ReqGRES", "4|PER_JOB:gpu:6", {}, 6),
        ("NNodes|ReqGRES", "4|gpu:a100:2", {}, 8),
        ("NNodes|AllocGRES", "4|7696487:8", {}, 8),
        ("NNodes|AllocTRES|AllocGRES|ReqGRES", "4|cpu=4,node=4|gpu:8|gpu:2", {}, 8),
        ("NODES|TRES_PER_NODE", "2|gres/gpu:4", {}, 8),
        ("nodes|gres", "2|gpu:4", {}, 8),
        ("AllocTRES", "gres/gpu=1,gres/gpu:a100=4", {}, 4),
        ("AllocTRES", "gres/shard:a100=2,gres/shard=2,node=1", {"shards_per_gpu": 8}, 0.25),
        ("AllocTRES", "gres/mps=50,node=1", {"shards_per_gpu": 100}, 0.5),
        ("AllocTRES", "gres/gpu:a=1,gres/gpu:b=2,gres/gpu=3", {"gpu_tres": ("gres/gpu:b",)}, 2),
        ("tres_alloc", "1=4,2=800,1001=1,1002=2", {"gpu_tres": ("1001", "1002")}, 3),
    ],
)
def test_slurms_ways_to_count_gpus(read, headings, cells, reading, share):
    history = read(f"JobID|Submit|Start|End|{headings}\n1|{TIMES}|{cells}\n", **reading)
    assert (list(history.share), history.doubts) == ([share], ())


def test_ids_that_a_spreadsheet_wrote_as_floats_are_no_steps(read):
    assert len(read(f"JobID|Submit|Start|End|AllocTRES\n7.0|{TIMES}|gres/gpu=1\n")) == 1


def test_an_swf_job_of_unknown_length_is_not_simulated(read):
    rest = "-1 -1 4 200 -1 1 3 1 -1 -1 -1 -1 -1\n"
    assert jobs(read(f"1 0 0 -1 4 {rest}2 5 0 90 4 {rest}")) == [(5, 90, 4)]


def test_only_one_partition(read):
    text = f"JobID|Partition|Submit|Start|End|AllocTRES\n1|a|{TIMES}|gres/gpu=1\n"
    text += f"2|b|{TIMES}|gres/gpu=2\n3|a,b|2025-03-03T08:00:00|Unknown|Unknown|gres/gpu=4\n"
    assert "--only-partition" in "".join(read(text).summary())
    assert list(read(text, only_partition=("b",)).share) == [2, 4]
    with pytest.raises(BadInput, match="no partition 'c'"):
        read(text, only_partition=("c",))


def test_the_manual_gives_the_command_that_messages_give():
    manual = (Path(__file__).parents[2] / "docs/reference/histories.md").read_text()
    assert "--duplicates" in SACCT
    assert SACCT.replace("DATE", "2025-01-01") in " ".join(manual.replace("\\\n", "").split())


@pytest.mark.parametrize(
    ("header", "row", "estimate"),
    [
        ("job_id,gpu_num,node_num,submit_time,start_time,end_time,duration,queue", "1,4,2,0,5,65,60,5", None),
        ("job_id,wallclock_req,nodes_req,gpus_req,submit_time,run_time", "1,90,2,4,0,60", 90),
        ("num_gpus_req,num_gpus_alloc,submit_time,run_time", "3,4,0,60", None),
        ("job_name,gpu_model,gpu_request,worker_num,submit_time,duration", "1,A10,1,4,0,60", None),
        ("inst_num,start_time,end_time,plan_gpu", "8,0,60,50.0", None),
        ("QUEUED_TIMESTAMP,START_TIMESTAMP,END_TIMESTAMP,GPUS_USED,WALLTIME_SECONDS", "0,5,65,4,90", 90),
        ("id_job,timelimit,time_submit,time_start,time_end,tres_alloc", "1,2,0,5,65,gres/gpu=4", 120),
        ("gmt_job_submitted,gmt_job_started,gmt_job_finished,gpu,n_gpus", "0,5,65,V100,4", None),
        ("Submit Time (UTC),Job Duration (min),GPUs per node,Nodes", "2024-01-01 10:00,1,2,2", None),
        ("created_at,started_at,finished_at,gpus", "1700000000000,1700000005000,1700000065000,4", None),
    ],
)  # fmt: skip
def test_usual_headings_need_no_flags(read, header, row, estimate):
    history = read(f"{header}\n{row}\n")
    assert jobs(history) == [(0, 60, 4)]
    assert np.nan_to_num(history.estimate[0]) == (estimate or 0)
    assert "partition" not in history.columns


def test_a_time_limit_that_most_jobs_would_overrun_counts_minutes(read):
    history = read("submit,run_time,gpus,time_limit\n" + "0,3000,1,60\n" * 20)
    assert (history.estimate[0], history.read_as["estimate"]) == (3600, "minutes")


@pytest.mark.parametrize("pack", [bz2.compress, lzma.compress])
def test_other_compressions(read, pack):
    assert jobs(read(pack(b"submit,duration,gpus\n0,5,2\n"))) == [(0, 5, 2)]


@pytest.mark.parametrize("suffix", ["", ".250", "Z", "+08:00"])
def test_many_rows_at_once_read_as_one_by_one(read, suffix):
    """A weekday before one date in each block sends it the slow way."""

    def log(first):
        times = [datetime(2024, 3, 30) + timedelta(seconds=97 * n) for n in range(BLOCK_ROWS + 300)]
        rows = (
            f"{first * (n % BLOCK_ROWS == 0)}{time}{suffix},{n % 3}-0{n % 9}:10:{n % 60:02},1\n"
            for n, time in enumerate(times)
        )
        return read("submit,duration,gpus\n" + "".join(rows), timezone="Europe/Oslo")

    quick, slow = log(""), log("Sat ")
    assert (quick.origin, list(quick.submit)) == (slow.origin, list(slow.submit))
    assert quick.duration[list(quick.line).index(7)] == 2 * 86400 + 5 * 3600 + 605


def test_lines_are_counted_through_blocks_and_quoted_newlines(read):
    rows = '"a\nb",0,5,1\n' + "c,0,5,1\n" * BLOCK_ROWS + "\nd,0,5,x\n"
    with pytest.raises(BadInput) as caught:
        read("name,submit,duration,gpus\n" + rows)
    assert caught.value.line == BLOCK_ROWS + 5


def test_json_lines(read):
    records = [
        {"id": 1, "time": {"submit": 0}, "duration": 1.234, "gpus": 2},
        {"id": "b", "time": {"submit": 9}, "duration": "1m", "gpus": 1, "user": "x", "end": None},
    ]
    text = "".join(json.dumps(record) + "\n" for record in records)
    history = read(text)
    assert (jobs(history), history.tenants) == ([(0, 1.234, 2), (9, 60, 1)], ("(none)", "x"))
    with pytest.raises(BadInput, match="log:3: this line is not valid JSON"):
        read(text + "{")


def test_parquet(tmp_path, monkeypatch):
    arrow, parquet = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    path, first = tmp_path / "log", datetime(2024, 1, 1, tzinfo=UTC)
    columns = {
        "submit_time": arrow.array(
            [first, first + timedelta(seconds=9)], arrow.timestamp("ns", "UTC")
        ),
        "run_time": [timedelta(minutes=1), None],
        "num_gpus_alloc": [2.0, 1.0],
        "nodes": [[1, 2], [3]],
        "user": arrow.array(["x", "y"]).dictionary_encode(),
    }
    parquet.write_table(arrow.table(columns), path)
    history = read_history(path)
    assert (jobs(history), list(history.submit)) == ([(0, 60, 2)], [0, 9])
    assert (history.origin, history.tenants) == (first.timestamp(), ("x", "y"))
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(BadInput, match="cannot be read"):
        read_history(path)
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(BadInput, match="parquet extra"):
        read_history(path)


@pytest.mark.parametrize(
    ("content", "name", "advice"),
    [
        ((LOGS / "sacct-no-header.txt").read_text(), "sacct without its header", "--noheader"),
        ((LOGS / "pbs.log").read_text(), "PBS", "Resource_List.ngpus"),
        ((LOGS / "lsb.acct").read_text(), "LSF", "CSV"),
        ("q:host:staff:me:run:7:sge:0:1710403200:1710403205:1710406800:0\n", "Grid Engine", "CSV"),
        ("ClusterId = 7\nQDate = 1710403200\n", "HTCondor", "condor_history"),
        ("JobId=7 UserId=me(1) Name=a JobState=COMPLETED\n", "completion log", "--duplicates"),
        ('{\n "meta": {"slurm": {}},\n "jobs": []\n}\n', "JSON of sacct", "--parsable2"),
        ('{\n "apiVersion": "v1",\n "items": []\n}\n', "Kubernetes", "nvidia.com/gpu"),
        ('[{"submit": 0, "duration": 5, "gpus": 1}]', "one JSON document", "jq"),
        ("j1,0,5,1\nj2,3,5,1\n", "no header", "Add a first line"),
        ("version https://git-lfs.github.com/spec/v1\n", "Git LFS", "git lfs pull"),
    ],
    ids=lambda value: value[:12],
)
def test_a_format_that_is_not_read_is_named(read, content, name, advice):
    with pytest.raises(BadInput) as caught:
        read(content)
    assert name in caught.value.message
    assert advice in caught.value.message
