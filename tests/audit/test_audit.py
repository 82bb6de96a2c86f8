"""Each check against its definition on random logs, and the command as a gate."""

import json
import random

import pytest

from schedproof.cli import main
from schedproof.tools.audit.auditing import CHECKS, audit
from schedproof.tools.audit.checks import Bounds
from schedproof.tools.audit.flags import PROPERTIES
from schedproof.tools.histories.formats import read_history

HEAD = "job,submit,start,end,gpus,priority\n"
FAIR = [(f"j{n}", 10 * n, 10 * n + 1, 10 * n + 9, 8, n % 2) for n in range(12)]
STARVED = [("big", 0, "", "", 8, 0), *((f"j{n}", 1 + n, 1 + n, 3 + n, 1, 1) for n in range(20))]


@pytest.fixture
def log(tmp_path):
    def write(rows, head=HEAD):
        path = tmp_path / "log.csv"
        path.write_text(head + "".join(",".join(map(str, row)) + "\n" for row in rows))
        return path

    return write


@pytest.fixture
def run(log, capsys):
    def run(rows, *flags, head=HEAD):
        status = main(["audit", str(log(rows, head)), "--json", *flags])
        out, err = capsys.readouterr()
        return status, {r["property"]: r for r in json.loads(out)["results"]} if out else err

    return run


def test_the_flags_offer_every_check():
    assert tuple(CHECKS) == PROPERTIES


@pytest.mark.parametrize("seed", range(40))
def test_the_checks_agree_with_their_definitions(log, seed):
    rng, rows, never = random.Random(seed), [], 10**6
    for n in range(rng.randint(2, 40)):
        submit = rng.randrange(60)
        start = submit + rng.choice([0, 0, 3, 11, 40])
        ran = (start, start + rng.randint(1, 9))
        times = rng.choice([ran, ran, ran, ("", start), ("", "")]) if n else ran
        rows.append((f"j{n}", submit, *times, rng.choice([0.5, 1, 2, 4]), n % 3))
    ran = [row for row in rows if row[2] != ""]
    until = {row: next(time for time in (*row[2:4], never) if time != "") for row in rows}

    def used(time):
        return sum(row[4] for row in ran if row[2] <= time < row[3])

    def room(job):
        taken = sum(k[4] for k in ran if k[2] == job[2] and k[5] <= job[5])
        return taken + max(6 - used(job[2]), 0)

    overtaken = [sum(k[1] > j[1] and k[2] < until[j] for k in ran) for j in rows]
    inversions = sum(
        any(j[1] < k[2] < until[j] and j[5] > k[5] and j[4] <= room(k) for j in rows) for k in ran
    )
    horizon = max(time for row in rows for time in row[1:4] if time != "")
    bounds = Bounds(gpus=6, wait=10, overtaken=2)
    found = {name: c.figures for name, c in audit(read_history(log(rows)), bounds).checks.items()}
    assert found["capacity"]["peak"] == max(map(used, range(120)))
    assert found["capacity"].get("seconds", 0) == sum(used(time) > 6 for time in range(120))
    assert found["bounded-overtaking"]["most"] == max(overtaken)
    assert found["bounded-overtaking"]["cases"] == sum(count > 2 for count in overtaken)
    assert found["bounded-wait"]["cases"] == sum(min(until[j], horizon) - j[1] > 10 for j in rows)
    assert found["no-inversion"]["cases"] == inversions


def test_a_fair_log_passes(run):
    status, results = run(FAIR, "--gpus", "8", "--max-wait", "1s", "--max-overtaken", "0")
    assert (status, {result["verdict"] for result in results.values()}) == (0, {"holds"})


def test_a_job_that_never_starts_is_the_evidence(run):
    status, results = run(STARVED, "--gpus", "8", "--max-wait", "1h,8=20", "--max-overtaken", "5")
    (overtaken,), (waited,) = (results[name]["evidence"] for name in PROPERTIES[1:3])
    assert status == 1
    assert (overtaken["job"], overtaken["overtaken"], overtaken["line"]) == ("big", 20, 2)
    assert (waited["job"], waited["wait"], waited["still_waiting"]) == ("big", 22, True)


def test_an_excess_names_its_jobs_and_grace_forgives_a_short_one(run):
    rows = [("a", 0, 0, 12, 6, 0), ("b", 1, 10, 20, 4, 0)]
    status, results = run(rows, "--gpus", "8", "--property", "capacity")
    (excess,) = results["capacity"]["evidence"]
    assert (status, excess["jobs"], excess["from"], excess["gpus"]) == (1, ["b", "a"], "10 s", 10)
    assert run(rows, "--gpus", "8", "--property", "capacity", "--grace", "2s")[0] == 0


@pytest.mark.parametrize("flags", [[], ["--gpus", "8"]])
def test_jobs_that_start_in_one_instant_pass_an_urgent_one_together(run, flags):
    rows = [("urgent", 0, 50, 60, 8, 9), ("a", 1, 10, 50, 4, 1), ("b", 1, 10, 50, 4, 2)]
    assert run(rows, "--property", "no-inversion", *flags)[0] == 1
    rows[2] = ("b", 1, 10, 50, 4, 9)
    assert run(rows, "--property", "no-inversion", *flags)[0] == 0


def test_priorities_that_a_float_would_merge_are_refused(run):
    status, error = run([("a", 0, 50, 60, 1, 2**53 + 1), ("b", 1, 10, 50, 1, 2**53)])
    assert (status, "too large" in error) == (2, True)


def test_only_the_class_whose_backlog_grows_is_named(run):
    slow = [(f"s{n}", 4 * n, 12 * n, 12 * n + 1, 4, 0) for n in range(30)]
    burst = [(f"b{n}", 0, n, n + 1, 2, 0) for n in range(30)]
    status, results = run(FAIR + slow + burst, "--property", "steady-backlog")
    assert (status, results["steady-backlog"]["classes"]) == (1, ["4"])


@pytest.mark.parametrize(
    ("head", "rows", "name", "cause"),
    [
        ("submit,duration,gpus\n", [(0, 5, 1)], "capacity", "when jobs started"),
        ("submit,start,end,gpus\n", [(0, 0, 5, 1)], "no-inversion", "no priorities"),
        (HEAD, FAIR[::2], "no-inversion", "one priority"),
        (HEAD, FAIR[:3], "steady-backlog", "cannot show"),
        ("submit,start,duration,gpus\n", [(0, 0, 5, 8), (1, "", 5, 8)], "capacity", "unknown time"),
        (
            "submit,start,end,duration,gpus\n",
            [(0, 0, 30, 20, 8), (1, 10, 20, 10, 8)],
            "capacity",
            "paused",
        ),
    ],
)
def test_what_the_file_cannot_show_is_no_pass(run, head, rows, name, cause):
    status, results = run(rows, "--gpus", "8", "--property", name, head=head)
    assert (status, results[name]["verdict"]) == (3, "unknown")
    assert cause in results[name]["reason"]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--property", "bounded-wait"], "needs its bound"),
        (["--property", "capacity", "--max-wait", "1h"], "never be compared"),
        (["--max-wait", "3=1h"], "no job has the need '3'"),
        (["--max-wait", "1s,1d"], "two bounds"),
        (["--max-wait", "soon"], "not a length of time"),
        (["--by", "tenant"], "--columns tenant=COLUMN"),
        (["--columns", "nede=gpus"], "Did you mean 'need'"),
        (["--timezone", "Mars/Olympus"], "no time zone"),
    ],
)
def test_bad_flags(run, flags, cause):
    status, error = run(FAIR, *flags)
    assert status == 2
    assert cause in error


def test_the_text_states_its_limit_and_keeps_names_harmless(log, capsys):
    assert main(["audit", str(log([("\x1b[2Jbig", *STARVED[0][1:]), *STARVED[1:]]))]) == 3
    out = capsys.readouterr().out
    assert "only show a long wait, not starvation" in out
    assert "\\x1b[2Jbig (8 GPUs, priority 0) was overtaken by 20 jobs" in out
    assert "\x1b" not in out


def test_the_figures_that_the_manual_gives_for_kth(outside_data):
    history = read_history(outside_data("KTH-SP2-1996-2.1-cln.swf"))
    checks = audit(history, Bounds(gpus=100)).checks
    assert (checks["capacity"].figures["peak"], checks["capacity"].figures["cases"]) == (104, 23)
    assert checks["bounded-overtaking"].figures["most"] == 1228
