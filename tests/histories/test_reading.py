"""Each format gives the right values, counts what it changes, and refuses to guess."""

import gzip

import numpy as np
import pytest

from schedproof.inputs import BadInput
from schedproof.tools.histories.formats import read_history
from schedproof.tools.histories.read_options import ReadOptions

CLEAN = "job,submit,duration,gpus\na,0,10.5,1\nb,60,20,8\n"
SACCT = """\
JobID|JobName|Account|Submit|Eligible|Start|End|Elapsed|Timelimit|AllocTRES|ReqTRES|State
7|"a|ml|2024-03-01T08:00:00|2024-03-01T08:00:00|2024-03-01T08:00:10|2024-03-02T09:00:10|1-01:00:00|2-00:00:00|cpu=4,gres/gpu:a100=2,gres/gpu=2,gres/gpumem=9G|gres/gpu=2|COMPLETED
7.batch|batch|ml|2024-03-01T08:00:10|2024-03-01T08:00:10|2024-03-01T08:00:10|2024-03-02T09:00:10|1-01:00:00||gres/gpu=2||COMPLETED
8_1|b|cv|2024-03-01T08:01:00|2024-03-01T08:02:00|Unknown|Unknown|00:00:00|30:00||cpu=1,gres/gpu:v100=8|PENDING
9|c|cv|2024-03-01T08:03:00|2024-03-01T08:03:00|2024-03-01T08:04:00|2024-03-01T08:04:00|00:00:00|UNLIMITED||gres/gpu=1|CANCELLED by 5
10|d|ml|2024-03-01T08:05:00|2024-03-01T08:05:00|2024-03-01T08:05:00|Unknown|05:30|Partition_Limit|gres/gpu=4|gres/gpu=4|RUNNING
11|e|ml|2024-03-01T08:06:00|2024-03-01T08:06:00|2024-03-01T08:06:00|2024-03-01T08:07:00|00:01:00|10:00|cpu=2|cpu=2|COMPLETED
12|f|ml|2024-03-01T08:07:00|Unknown|Unknown|Unknown|00:00:00|10:00||gres/gpu=1|PENDING
"""  # noqa: E501
SWF = """\
; MaxProcs: 16
; UnixStartTime: 1700000000
; TimeZoneString: Europe/Stockholm
1 10 5 100  4 -1 -1 4 200 -1 1 3 1 -1 -1 -1 -1 -1
2 20 7  -1 -1 -1 -1 8  60 -1 5 4 1 -1 -1 -1 -1 -1
3 30 0  50 -1 -1 -1 2  -1 -1 1 3 2 -1 -1 -1 -1 -1
3 30 0  20  2 -1 -1 2  -1 -1 2 3 2 -1 -1 -1 -1 -1
"""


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


def names(history):
    return [history.name_of(run) for run in range(len(history))]


def values(array):
    return [None if np.isnan(value) else value for value in array]


def test_sacct(read):
    history = read(SACCT)
    assert names(history) == ["7", "8_1", "9", "10"]
    assert values(history.submit) == [0, 120, 180, 300]
    assert values(history.start) == [10, None, None, 300]
    assert values(history.end) == [90_010, None, 240, None]
    assert values(history.duration) == [90_000, None, None, 330]
    assert values(history.estimate) == [172_800, 1800, None, None]
    assert list(history.need) == [2, 8, 1, 4]
    assert [history.tenants[at] for at in history.tenant] == ["ml", "cv", "cv", "ml"]
    assert counts(history) == dict.fromkeys(
        ("job-step", "still-running", "held", "never-eligible", "no-gpu"), 1
    )


def test_sacct_without_starts(read):
    history = read(
        "JobID|Submit|ElapsedRaw|TimelimitRaw|ReqTRES|State\n"
        "1|2024-03-01T08:00:00|90|4294967294|gres/gpu=1|COMPLETED\n"
        "2_[1-9]|2024-03-01T08:00:00|0|2|gres/gpu=1|PENDING\n"
    )
    assert (values(history.duration), values(history.estimate)) == ([90, None], [None, 120])
    assert counts(history) == {"array": 1}


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_swf(read, pack):
    history = read(pack(SWF.encode()))
    assert (history.gpus, history.clock(0)) == (16, "2023-11-14 23:13:30")
    assert values(history.start) == [5, None, 20]
    assert values(history.end) == [105, 17, 70]
    assert list(history.need) == [4, 8, 2]
    assert counts(history) == {"need-requested": 1, "partial-run": 1, "runs-missing": 1}
    assert read(SWF, columns=(("tenant", "group"),)).tenants == ("1", "2")


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        ("\ufeff" + CLEAN.replace("\n", "\r\n")),
        CLEAN.encode("utf-16"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t").upper(),
        CLEAN.replace("gpus\n", "gpus\n(text),-,-,-\n"),
        "Jobs of May,,,\n\n" + CLEAN + ",,,\nTotal,,30.5,9\n",
        "Job,Submit Time (min),Run time [ms],NumGPUs\nb,1,20000,8\na,0,10500,1\n",
        "job,created_at,elapsed,gres\na,0,PT10.5S,gpu\nb,60,0 days 00:00:20,gpu:a100:8\n",
    ],
)
def test_a_table_reads_alike_however_it_was_saved(read, content):
    history = read(content)
    assert (values(history.submit), values(history.duration)) == ([0, 60], [10.5, 20])
    assert list(history.need) == [1, 8]


@pytest.mark.parametrize(
    ("time", "reading"),
    [
        ("2024-01-13 15:04:05", {}),
        ("2024-01-13T15:04:05Z", {}),
        ("2024-01-13T10:04:05-05:00", {}),
        ("2024-01-13 16:04:05 +0100 CET", {}),
        ("2024-01-13 16:04:05", {"timezone": "Europe/Oslo"}),
        ("Sat Jan 13 09:04:05 CST 2024", {"timezone": "America/Chicago"}),
        ("2024/01/13 15:04:05", {}),
        ("13.01.2024 15:04:05", {}),
        ("1/13/24 3:04:05 PM", {}),
        ("13-Jan-2024 15:04:05", {}),
        ("January 13th, 2024 at 3:04:05 pm", {}),
        ("20240113150405", {}),
        ("1705158245", {}),
        ("1705158245000", {"columns": (("submit", "submit:ms"),)}),
        ("45304.6278356482", {"columns": (("submit", "submit:d"),)}),
    ],
)
def test_spellings_of_one_moment(read, time, reading):
    assert read(f'submit,duration,gpus\n"{time}",5,1\n', **reading).origin == 1705158245


def test_a_wait_across_a_change_of_the_clocks(read):
    text = "submit,start,duration,gpus\n2024-03-31 01:30,2024-03-31 03:30,5,1\n"
    assert read(text).start[0] == 7200
    assert read(text, timezone="Europe/Oslo").start[0] == 3600
    twice = read(text.replace("03-31 01", "10-27 02").replace("03-31", "10-27"), timezone="CET")
    assert counts(twice) == {"repeated-hour": 1}


def test_a_workload_counts_all_that_it_changes(read):
    history = read(
        "id,submit,duration,gpus,estimate\n"
        "a,9,5,0.5,9\nb,1,,1,9\nc,2,5,9,9\nd,3,0,1,9\ne,4,20,2,9\nf,5,7,1,\nf,5,7,1,\ng,,1,1,1\n"
    )
    workload = history.workload(8)
    assert names(workload) == ["d", "e", "f", "f", "a"]
    assert (list(workload.need), values(workload.estimate)) == ([1, 2, 1, 1, 1], [9, 9, 7, 7, 9])
    kinds = "no-submit copy unsorted never-ran too-large fractional no-time overran no-estimate"
    assert counts(workload) == dict.fromkeys(kinds.split(), 1) | {"no-estimate": 2}


def test_named_columns_priorities_and_tenants(read):
    history = read(
        "t0,took,cards,class,lab\n0,2,1,high,x\n5,3,2,low,x\n6,1,1,low,y\n",
        columns=(
            *(("submit", "t0"), ("duration", "took:min"), ("need", "cards")),
            *(("priority", "class"), ("tenant", "lab")),
        ),
        priority_order=("low", "high"),
        only_tenant=("x",),
    )
    assert (values(history.duration), list(history.priority)) == ([120, 180], [1, 0])
    assert counts(history) == {"other-tenant": 1}


HEAD = "submit,duration,gpus\n"


@pytest.mark.parametrize(
    ("content", "line", "cause"),
    [
        (HEAD + "01/02/2024 10:00,5,1\n", 2, "--date-order"),
        (HEAD + "13/02/2024,5,1\n02/13/2024,5,1\n", 2, "others with the month first"),
        (HEAD + "1705158245000,5,1\n", 2, "--time-unit"),
        (HEAD + "45304.5,5,1\n", 2, "a spreadsheet's days"),
        (HEAD + "2024-01-01 10:00Z,5,1\n2024-01-01 11:00,5,1\n", 3, "--timezone"),
        (HEAD + "2024-01-01 10:00 CST,5,1\n", 2, "not unique"),
        (HEAD + "2024-01-01,5,1\n17,5,1\n", 3, "one clock"),
        (HEAD + "2024-02-30 10:00,5,1\n", 2, "is not a date"),
        (HEAD + '0,"1,234",1\n', 2, "--decimal"),
        (HEAD + "0,12:30,1\n", 2, "hours and minutes"),
        (HEAD + "0,5,many\n", 2, "not a number of GPUs"),
        (HEAD + "0,5,1\n0,1,5,1\n", 3, "has 4 cells"),
        (HEAD + '0,5,1\n"1,5,1\n2,5,1\n', 3, "quotation mark"),
        (HEAD + "0,5,0\n", None, "needs no GPU"),
        (HEAD + "0,1e15,1\n", 2, "300 years"),
        (HEAD, 1, "no job"),
        ("submit,arrival,duration,gpus\n0,1,5,1\n", 1, "both 'submit' and 'arrival'"),
        ("submit,start,end,duration,gpus\n0,0,600,10,1\n", 2, "duration=duration:min"),
        ("submit,duration,cards\n0,5,1\n", 1, "--columns need=COLUMN"),
        ("submit,duration,gpus,priority\n0,5,1,high\n", 2, "--priority-order"),
        ("JobID   Submit\n-----   ------\n", 1, "--parsable2"),
        (SACCT[:-40], 8, "cut short"),
        (SWF + "4 40 0\n", 8, "18 fields"),
        (SWF.replace(" 200 ", " x "), 4, "'x' is not a number"),
        (gzip.compress(SWF.encode(), mtime=0)[:-20], None, "cut short"),
        (b"PK\x03\x04", None, "workbook"),
    ],
    ids=lambda value: str(value)[-20:],
)
def test_a_doubtful_file_is_refused_with_its_cause(read, content, line, cause):
    with pytest.raises(BadInput) as caught:
        read(content)
    assert cause in caught.value.message
    assert caught.value.line == line


def test_a_file_that_unpacks_past_the_limit_is_refused(read, monkeypatch):
    monkeypatch.setattr("schedproof.tools.histories.logs.LIMIT", 1 << 20)
    with pytest.raises(BadInput, match="limit of 1 MiB"):
        read(gzip.compress(b"0" * (2 << 20)))


@pytest.mark.parametrize(
    ("name", "gpus", "rows", "expected"),
    [
        ("philly.csv", 64, 82_247, {"too-large": 3}),
        ("openb_pod_list_default.csv", 8, 8_152, {"no-gpu": 1_088, "never-ran": 861}),
        ("KTH-SP2-1996-2.1-cln.swf", 100, 28_476, {"overran": 475, "no-time": 8}),
    ],
)
def test_public_traces(outside_data, name, gpus, rows, expected):
    workload = read_history(outside_data(name)).workload(gpus)
    assert (
        workload.rows == rows == len(workload) + sum(c.rows * c.left_out for c in workload.counts)
    )
    assert expected.items() <= counts(workload).items()
    assert (np.diff(workload.submit) >= 0).all()


def test_a_need_that_could_be_two_devices_is_named(read):
    log = 'submit,duration,gpus\n0,5,1\n0,5,"2,3"\n'
    assert read(log).read_as["need"] == "'2,3' as 2.3, not as two devices"
    assert "need" not in read(log, decimal="comma").read_as
