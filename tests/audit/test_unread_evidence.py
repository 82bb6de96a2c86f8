"""No pass rests on a column, a resource or a row that was not understood."""

# ruff: noqa: E501 (a case is a line)
import pytest

from schedproof.cli import main

RAN, WAITS = "2025-03-03T08:00:00|2025-03-03T08:00:00|2025-03-03T09:00:00", "2025-03-03T08:00:00||"
FOUR = f"7|{RAN}|gres/gpu=4||ml"
LICENCES = ",".join(f"license/simulator{n}=1" for n in range(12))
SWF = "1 0 9 9000 4 -1 -1 4 9 -1 1 1 1 -1 1 -1 -1 -1"
FITS, SOON = "--property capacity --gpus 4", "--property bounded-wait --max-wait 10m"
HOLDS, VIOLATED, REFUSED, UNKNOWN = range(4)


def table(headings, first, second):
    return f"id,submit,start,end,{headings}\na,0,0,9,{first}\nb,0,0,9,{second}\n"


def sacct(heading, *rows):
    return "\n".join([f"JobID|Submit|Start|End|AllocTRES|ReqTRES|Account|{heading}", *rows, ""])


def objects(keys):
    return f'{{"submit":0,"start":0,"end":9,"gpus":1}}\n{{"submit":0,"end":9,{keys}}}\n'


@pytest.fixture
def audit(tmp_path, capsys):
    def audit(log, flags, status, words):
        (path := tmp_path / "log").write_text(log)
        found = main(["audit", str(path), *flags.split()])
        said = " ".join("".join(capsys.readouterr()).split())
        assert (found, words in said) == (status, True), said

    return audit


@pytest.mark.parametrize(
    ("log", "flags", "status", "words"),
    [
        (table("nodes,gres,tres_per_task", "1,gpu:1,", "1,,gres/gpu:8"), FITS, UNKNOWN, "line 3): may have GPUs in 'tres_per_task'"),
        (table("gpus,accelerators", "1,", "0,V100:8"), FITS, UNKNOWN, "'accelerators'"),
        (table("gpus,accelerators", "1,", "0,V100:8"), f"{FITS} --columns need=gpus", HOLDS, ""),
        (table("gpus,h100", "1,0", "1,4"), FITS, UNKNOWN, "up to 6 GPUs"),
        (table("gpus,gpus_a100", "1,1", "3,2"), FITS, HOLDS, ""),
        (table("nvidia.com/gpu,spec.template.amd.com/gpu", "1,0", "1,8"), FITS, UNKNOWN, "amd.com"),
        (table("nodes,gres,command", "1,gpu:1,x", "1,,sbatch --gpus=8 x"), FITS, UNKNOWN, "'command'"),
        (table("nodes,gres,gpu_type", "1,gpu:1,a100", "1,,a100"), FITS, UNKNOWN, "'gpu_type'"),
        (table("gpus,gpu_hours", "1,9", "0,0.02"), FITS, UNKNOWN, "'gpu_hours'"),
        (table("gpus,gpu_type,gpu_time,GpuUtil,cap_gpu,exit", "1,V100,9,80,8,0", "0,T4,0,0,8,137"), FITS, HOLDS, ""),
        (table("gpus,gpus_used", "1,x", "1,8"), FITS, UNKNOWN, "'gpus_used'"),
        (table("ReqTRES,gpus_used", "gres/gpu=1,1", "gres/gpu=1,8"), FITS, UNKNOWN, "'gpus_used'"),
        (objects('"start":0,"gpus":0,"containers":[{"limits":{"nvidia.com/gpu":"8"}}]'), FITS, UNKNOWN, "'containers'"),
        (objects('"launch_time":1,"gpus":8'), FITS, UNKNOWN, "'launch_time'"),
        (table("gpus,parallelism", "1,ddp", "2,fsdp"), FITS, HOLDS, "not used: parallelism"),
        (table("gpus,parallelism,pods", "1,ddp,1", "2,fsdp,2"), FITS, UNKNOWN, "workers=pods"),
        (table("gpus,pods", "1,a-0", "2,b-0 b-1"), FITS, UNKNOWN, "workers=pods"),
        (table("gpus,gpu_clock_mhz,gpu_sm_active", "1,1410,55", "2,1410,70"), FITS, HOLDS, ""),
        (table("nvidia.com/gpu,parallelism", "1,1", "2,2"), FITS, UNKNOWN, "each of its workers"),
        (table("nvidia.com/gpu,num_nodes", "1,1", "2,2"), FITS, UNKNOWN, "each of its nodes"),
        ("id,submit,start,end,gpus,restarts,preemptions\na,0,0,9,4,0,0\nb,0,9,19,4,0,2\n", FITS, UNKNOWN, "requeued"),
    ],
    ids=lambda value: str(value)[-24:],
)  # fmt: skip
def test_a_column_that_is_not_used_is_still_heard(audit, log, flags, status, words):
    audit(log, flags, status, words)


@pytest.mark.parametrize(
    ("gres", "flags", "status", "words"),
    [
        ("a100:8", "", UNKNOWN, "as 'a100:8' does"),
        ("a100:8", "--gpu-tres gpu,a100", VIOLATED, "17 GPUs"),
        ("gres/a100=8", "", UNKNOWN, "--gpu-tres"),
        ("gres/widget=8", "--gpu-tres gpu", HOLDS, ""),
        ("gpu:1,a100:1", "", UNKNOWN, "up to 5 GPUs"),
        ("unknown", "", UNKNOWN, "what it needs"),
        ("(null)", "", HOLDS, ""),
        ("gpu:1g.5gb:1(IDX:0,3),lscratch:100,widget:10G", "", HOLDS, ""),
        (f"{LICENCES},gres/shard=2", "", HOLDS, "the peak is 3 GPUs"),
        ("gpu(8)", "", REFUSED, "log:3: 'gpu(8)'"),
        ("gpu:8xa100", "", REFUSED, "whole number"),
        ("gres/gpu=1,gres/gpu=8", "", REFUSED, "two amounts"),
        ("cpu=4;gres/gpu=8", "--gpu-tres gpu", REFUSED, "between commas"),
    ],
    ids=lambda value: str(value)[-24:],
)
def test_a_resource_is_no_gpu_only_if_it_is_listed(audit, gres, flags, status, words):
    audit(table("nodes,gres", "1,gpu:1", f'2,"{gres}"'), f"{FITS} {flags}", status, words)


@pytest.mark.parametrize(
    ("log", "status", "words"),
    [
        (objects('"start":0,"gpus":8,"gpus":1'), REFUSED, "log:2: the key 'gpus' has two values"),
        (objects('"start":0,"gpus":1,"gpus":1'), HOLDS, ""),
        (objects('"start":0,"gpus":1,"a.b":1,"a":{"b":2}'), REFUSED, "'a.b' has two values"),
        (table("gres,nodes,nodes", "gpu:1,1,1", "gpu:1,1,8"), REFUSED, "Rename one"),
        (table("gres,nodes,num_nodes", "gpu:1,1,1", "gpu:1,1,8"), UNKNOWN, "each of its nodes"),
        (f"; MaxProcs: 8\n; MaxProcs: 2\n{SWF}\n", REFUSED, "log:2: the header gives MaxProcs two"),
        (f"{SWF} {SWF}\n", REFUSED, "log:1: this line has the fields of two jobs"),
        (f"{SWF}\n2 0 9 90 0 -1 -1 -1 9 -1 1 1 1 -1 1 -1 -1 -1\n", UNKNOWN, "what it needs"),
        ("submit,start,end,gpus,state\n0,0,9,1,\n0,,9,8,Failed evicted\n", UNKNOWN, "not understood"),
    ],
    ids=lambda value: str(value)[-24:],
)  # fmt: skip
def test_of_two_readings_neither_is_picked(audit, log, status, words):
    audit(log, FITS, status, words)


@pytest.mark.parametrize(
    ("log", "flags", "status", "words"),
    [
        (sacct("Cluster", f"{FOUR}|x", f"{FOUR}|y"), FITS, VIOLATED, "one pool: Cluster x, y"),
        (sacct("Cluster", f"{FOUR}|x", f"{FOUR}|x"), FITS, HOLDS, ""),
        (sacct("Cluster", f"{FOUR}|x", f"{FOUR}|y"), f"{FITS} --columns tenant=Cluster --only-tenant y", HOLDS, ""),
        (sacct("Cluster", f"{FOUR}|x", f"7|{WAITS}||gres/gpu=1|ml|y"), SOON, VIOLATED, ""),
        (sacct("Cluster", *(f"7+{n}|{RAN}|gres/gpu=2||ml|{c}" for n, c in enumerate("xy"))), FITS, HOLDS, "2 jobs"),
        (sacct("Note", f"{FOUR}|", f"7|{WAITS}||gres/gpu=1|cv|"), SOON, UNKNOWN, "another cluster"),
        (sacct("Note", f"{FOUR}|", f"7|{WAITS}||gres/gpu=1|ml|"), SOON, HOLDS, ""),
        (sacct("Partition", f"{FOUR}|x", f"{FOUR}|y"), FITS, UNKNOWN, "another cluster"),
        (sacct("Note", f"{FOUR}|", f"8.0|{RAN}|gres/gpu=1||ml|"), FITS, UNKNOWN, "a job that has no row"),
        ("id,submit,start,end,gpus,state,cluster\na,0,500,510,1,PREEMPTED,x\na,510,999,1010,1,,y\n", SOON, UNKNOWN, "--columns cluster="),
    ],
    ids=lambda value: str(value)[-24:],
)  # fmt: skip
def test_a_row_is_left_out_only_for_another_of_its_job(audit, log, flags, status, words):
    audit(log, flags, status, words)


@pytest.mark.parametrize(("limits", "status"), [("cpu", HOLDS), ("nvidia.com/gpu", UNKNOWN)])
def test_a_parquet_column_of_any_type_may_be_spare(tmp_path, limits, status):
    arrow, parquet = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    columns = {"submit": [0, 0], "start": [0, 0], "end": [9, 9], "gpus": [1, 0]}
    spare = {
        "raw": [b"\xff", b""],
        "samples": arrow.array([[1], [2]], arrow.list_(arrow.timestamp("ns"))),
        "containers": [[{limits: 1}], [{limits: 8}]],
    }
    parquet.write_table(arrow.table(columns | spare), path := tmp_path / "log")
    assert main(["audit", str(path), *FITS.split()]) == status


def jobs(headings, *rows):
    return "\n".join([f"id,submit,start,end,{headings}", *rows, ""])


@pytest.mark.parametrize(
    ("log", "status"),
    [
        (jobs("gpus_alloc", "a,0,0,9000,1", "b,0,,,0"), UNKNOWN),
        (jobs("gpus_used,state", "a,0,0,9000,1,done", "b,0,,8000,0,cancelled"), UNKNOWN),
        (jobs("gpus_alloc", "a,0,0,9000,1", "b,0,8000,8000,0"), UNKNOWN),
        (jobs("AllocGRES", "a,0,0,9000,gpu:1", "b,0,,,"), UNKNOWN),
        (jobs("AllocGRES,ReqTRES", "a,0,0,9000,gpu:1,cpu=1", "b,0,,,,cpu=1"), UNKNOWN),
        (jobs("gpus_alloc,gpus_req", "a,0,0,9000,1,1", "b,0,,,0,"), UNKNOWN),
        (jobs("gpus_alloc,gpus_req", "a,0,0,9000,1,1", "b,0,,,0,0"), HOLDS),
        (jobs("gpus_alloc", "a,0,0,9000,1", "b,0,8000,8001,0", "c,0,8000,,0", "d,0,,9,0"), HOLDS),
        (jobs("gpus", "a,0,0,9000,1", "b,0,,,0"), HOLDS),
    ],
    ids=lambda value: str(value)[-24:],
)
def test_what_an_unstarted_job_got_is_not_what_it_asked_for(audit, log, status):
    audit(log, SOON, status, "what it needs" * (status == UNKNOWN))
    audit(log, FITS, HOLDS, "")


PAUSED = "submit,start,duration,gpus,{}\n0,0,60,4,{}\n100,100,9,4,0\n".format


@pytest.mark.parametrize(
    ("log", "flags", "status", "words"),
    [
        (jobs("gpus,queue_wait", "a,5000,5000,9000,1,5000"), SOON, UNKNOWN, "'queue_wait' is longer"),
        (jobs("gpus,queue_wait", "a,5000,5000,9000,1,5000"), f"{SOON} --columns wait=", HOLDS, ""),
        (jobs("gpus,queue_wait_ms,waited", "a,0,5,9,1,5000,yes"), SOON, HOLDS, ""),
        (jobs("gpus,pending_time", "a,0,0,9,1,0", "b,0,,,1,2h"), SOON, UNKNOWN, "'pending_time'"),
        (PAUSED("Suspended", "00:01:00"), FITS, UNKNOWN, "'Suspended'"),
        (PAUSED("pause_min", "1"), FITS, UNKNOWN, "'pause_min'"),
        (PAUSED("Suspended", "00:00:30"), FITS, HOLDS, ""),
        (jobs("gpus,run_count", "a,0,0,9,1,1", "b,5000,5000,9000,1,2"), SOON, UNKNOWN, "requeued"),
        (jobs("gpus,attempt", "a,0,0,9,1,0", "b,5000,5000,9000,1,1"), SOON, UNKNOWN, "requeued"),
        (jobs("gpus,attempts", "a,0,,9,1,0", "b,5000,5000,9000,1,1"), SOON, HOLDS, ""),
        (jobs('gpus,gpu_hours', 'a,0,0,9,1,"2,5"', 'b,0,0,9,0,"0,0"'), FITS, HOLDS, ""),
    ],
    ids=lambda value: str(value)[-24:],
)  # fmt: skip
def test_a_wait_a_pause_or_an_attempt_in_a_spare_column_is_heard(audit, log, flags, status, words):
    audit(log, flags, status, words)


@pytest.mark.parametrize(
    ("label", "status"),
    [
        *((each, VIOLATED) for each in ("gpu-a*", "big;gpu-a", "['big', 'gpu-a']", "{gpu-a,big}")),
        *((each, UNKNOWN) for each in ("gpu+", "big,sh+", "gp...")),
        *((each, HOLDS) for each in ("gpu-ab", "big+", "['big', 'gpu']")),
    ],
)
def test_a_job_is_left_out_only_if_its_partition_is_surely_another(audit, label, status):
    log = jobs("gpus,partition", "a,0,0,9000,1,gpu-a", f'b,0,,,1,"{label}"')
    audit(log, f"{SOON} --only-partition gpu-a", status, "")


@pytest.mark.parametrize("name", ["12_[1-99]", "12[1-99]", "12[].server"])
def test_the_waiting_tasks_of_an_array_are_many_in_any_table(audit, name):
    ran = (f"{n},{n * 10},{n * 10},{n * 10 + 5},1" for n in range(11))
    log = jobs("gpus", *ran, f"{name},60,,,1")
    audit(log, "--property steady-backlog", UNKNOWN, "tasks of an array")


@pytest.mark.parametrize(
    ("log", "status"),
    [
        (jobs("gpus", "1,0,0,9,1", "2_[1-8],0,0,9,1"), UNKNOWN),
        (jobs("gpus", "1,0,0,9,1", "2[].server,0,0,9,1"), UNKNOWN),
        (jobs("gpus", "1,0,0,9,1", "2_[1-3],0,0,9,1"), HOLDS),
        (jobs("gpus", "1,0,0,9,1", "2[7].server,0,0,9,3"), HOLDS),
        (jobs("gpus,array_size", "1,0,0,9,1,1", "2,0,0,9,2,2"), UNKNOWN),
    ],
)
def test_each_task_of_a_started_array_may_hold_gpus(audit, log, status):
    audit(log, FITS, status, "")


def test_a_tenant_that_a_spreadsheet_wrote_as_a_decimal_is_kept(audit):
    log = jobs("gpus,tenant", "a,0,0,9000,1,7", "b,0,,,1,7.0")
    audit(log, f"{SOON} --only-tenant 7", VIOLATED, "")


def test_rows_between_two_stray_quotation_marks_are_counted(audit):
    audit(
        table("gpus,note", '4,"big', '4,run"'), FITS, HOLDS, "inside a quoted cell of the row above"
    )
    audit(table("gpus,note", '1,"two\nlines"', "1,"), FITS, HOLDS, "2 jobs from 2 rows")


def test_a_break_in_a_cell_before_the_times_hides_no_job(audit):
    header = "name,submit,start,end,gpus\n"
    audit(f'{header}"big\nrun",0,0,9,1\n', FITS, HOLDS, "1 job from 1 row")
    audit(f'{header}"a,0,,,4\nb",0,0,9,1\n', FITS, HOLDS, "inside a quoted cell")


def test_a_pass_states_its_grace(audit):
    log = "submit,start,end,gpus\n0,900,999,1\n"
    audit(
        log,
        f"{SOON} --grace 6m",
        HOLDS,
        "with a grace of 6 min bounded-wait: holds no job waited longer than 10 min by more than 6 min;",
    )


@pytest.mark.parametrize(
    ("row", "status", "words"),
    [
        ('"c,0,0,9,8"', UNKNOWN, "line 4): has fewer cells"),
        ("c;0;0;9;8", UNKNOWN, "line 4): has fewer cells"),
        ("c\t0\t0\t9\t8", UNKNOWN, "line 4): has fewer cells"),
        ('"my job, 0, 0, 9, 8"', UNKNOWN, "line 4): has fewer cells"),
        ('"Exported on Jan 5, 2025, 10:30, 2, by admin"', HOLDS, "a note"),
        ("# c;0;0;9;8", HOLDS, "a note"),
        ("Exported on 2025-03-03; page 1 of 1; 2 rows", HOLDS, "a note"),
    ],
)
def test_a_job_that_comes_out_as_one_cell_is_no_note(audit, row, status, words):
    audit(f"{table('gpus', '1', '1')}{row}\n", FITS, status, words)
