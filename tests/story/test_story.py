from functools import partial

import pytest

from schedproof.explain.story.telling import sentence, story
from schedproof.explain.terminal import Terminal
from schedproof.kernel.findings import Run
from schedproof.kernel.replay.judge import judge
from schedspec import Preemption
from schedspec.policies import fcfs, first_fit, greedy_srpt, preemptive_priority, strict_priority
from specimens import (
    Door,
    T,
    crashes_at_three,
    everyone,
    hold_and_wait,
    idles_at_two,
    large_pool,
    longest_wait_first,
    pool,
    run_of,
    shop,
    starving_run,
)

RESTART = {"preemption": Preemption.RESTART}


def told(machine, property, run, width=80, encoding="utf-8"):
    return Terminal(width, encoding=encoding).render(story(machine, judge(machine, property, run)))


def test_starvation_reads_as_a_story():
    machine = pool(first_fit)
    run, _, repeats = told(machine, "no-starvation", starving_run(machine)).rpartition("\n\n")
    assert repeats.startswith("It really repeats: laps differ only in `waited`")
    assert run.splitlines() == [
        "Job B waits for ever for 8 GPUs: at most 7 are ever free at once, because later",
        "jobs that need fewer GPUs keep starting before the running ones end.",
        "In tick 2, B is passed over at schedspec/policies/_packing.py:23",
        "    if job.need <= free:",
        "  `job.need <= free` is false: 8 <= 7, where `job` is B.",
        "",
        " tick  8 GPUs    waiting",
        "       + A arrives: 1 GPU for 1 tick",
        "       + B arrives: 8 GPUs for 1 tick",
        "       + C arrives: 1 GPU for 2 ticks",
        "    1  AC······  B        A ends",
        "┌      + D arrives: 1 GPU for 2 ticks",
        "│   2  DC······  B        C ends",
        "└      and again, for ever, with D in C's place",
    ]


def newest_only(view):
    return view.jobs[-1:]


@pytest.mark.parametrize(
    ("machine", "prefix", "loop", "words"),
    [
        (pool(greedy_srpt), [(8, 2)], [(8, 1), T], "overtaken by later jobs with less work left"),
        (
            pool(strict_priority, priorities=(0, 1)),
            [(8, 1)],
            [(8, 1, 1), T],
            "overtaken by later jobs of higher priority",
        ),
        (pool(newest_only), [(1, 1)], [(1, 1), T], "though it fits, as in tick 1, which leaves 7"),
        (pool(idles_at_two), [(1, 1), (1, 1)], [T], "the whole pool is idle"),
        (pool(partial(first_fit, spare=1)), [(8, 1)], [T], "the whole pool is idle"),
        (
            pool(fcfs, needs=(1, 9)),
            [(9, 1), (1, 1)],
            [T],
            "needs 9 GPUs, the pool has 8, and nothing rejects it. B waits for ever too.",
        ),
        (
            pool(preemptive_priority, priorities=(0, 1), **RESTART),
            [(8, 2)],
            [T, (1, 1, 1), T],
            "evicted for later jobs of higher priority, and loses its work",
        ),
        (pool(longest_wait_first, **RESTART), [(8, 2), (8, 2), T], [T, T], "evict each other"),
    ],
)
def test_the_reason_is_read_off_the_run(machine, prefix, loop, words):
    assert words in sentence(
        machine, judge(machine, "no-starvation", run_of(machine, prefix, loop))
    )


def test_a_circular_wait_shows_its_cycle_and_what_each_job_holds():
    machine = pool(hold_and_wait, 4, 3, (3, 4), (1,), (0, 1), partial_grants=True)
    text = told(machine, "deadlock-free", run_of(machine, [(3, 1), (3, 1), T, (4, 1, 1), T]))
    assert "B holds 1 of its 3 and C holds 3" in text
    assert "Wait-for cycle: B → C → B" in text
    assert "cccb" in text


def test_a_crash_shows_the_line_and_its_source():
    machine = pool(crashes_at_three)
    run = run_of(machine, [(1, 1)] * 3 + [T])
    where = f"specimens.py:{crashes_at_three.__code__.co_firstlineno + 1}"
    text = told(machine, "no-crash", run, width=200)
    assert "In tick 1 the policy raises ZeroDivisionError" in text
    assert f"{where}\n    return fcfs(view)[: 9 // (3 - len(view.jobs))]" in text
    assert sentence(machine, judge(machine, "no-crash", run)).endswith(f"{where}).")


def test_overcommitting_shows_the_chosen_jobs():
    machine = pool(everyone)
    text = told(machine, "capacity", run_of(machine, [(1, 1), (8, 1), T]), width=120)
    assert "hands out 9 GPUs, and the pool has 8: it chooses A (1) and B (8)." in text
    assert "ABBBBBBB|B" in text and "1 GPU too many" in text


def test_an_overfull_pool_of_64_fits_in_80_columns():
    machine = large_pool(everyone)
    lines = told(machine, "capacity", run_of(machine, [(64, 1), (8, 1), T])).splitlines()
    assert any(line.startswith("tick  64 GPUs") and line.endswith("waits") for line in lines)
    assert "   1  " + "A" * 64 + "|B" in lines


def test_a_rejection_gives_its_reason():
    machine = pool(idles_at_two, needs=(1, 9), reject_oversized=True)
    text = told(machine, "deadlock-free", run_of(machine, [(9, 1), (1, 1), (1, 1)]), width=120)
    assert "rejected (9 GPUs for 1 tick): it needs more than the pool has" in text


def test_users_text_stays_text():
    def shouts(view):
        raise ValueError("[bold]\x1b[2J[/nope]")

    machine = pool(shouts)
    assert r"[bold]\x1b[2J[/nope]" in told(machine, "no-crash", run_of(machine, [T]))


@pytest.mark.parametrize("width", [40, 80, 120])
@pytest.mark.parametrize("gpus", [8, 64, 10**9])
def test_every_tick_takes_one_line_in_any_terminal(gpus, width):
    machine = pool(first_fit, gpus, needs=(1, gpus))
    text = told(machine, "no-starvation", starving_run(machine), width, "ascii")
    (tick,) = [line for line in text.splitlines() if line.startswith("|   2  DC..")]
    assert " B" in tick and "\\u" not in text and "\\x" not in text
    if gpus == 64 and width >= 80:
        assert "DC" + "." * 62 + "  B" in tick


def test_a_long_run_with_many_jobs_stays_short():
    machine = large_pool(idles_at_two)
    busy = [(64, 5)] * 36 + [T] * 170
    text = told(machine, "deadlock-free", run_of(machine, busy))
    assert "36 jobs, A to J2, arrive" in text and "lines left out" in text
    assert len(text.splitlines()) < 50


def test_a_machine_that_is_no_scheduler_gets_a_table():
    machine = shop(True)
    run = Run(machine.initial, (Door.ENTER, Door.SERVE, Door.ENTER, Door.ENTER, Door.SERVE), 3)
    lines = told(machine, "fair", run).splitlines()
    assert lines[0] == "Job 1 never leaves: steps 4 to 5 repeat for ever."
    assert ["┌", "4", "ENTER", "queue=[1,", "2],", "next_ticket=3"] in map(str.split, lines)
    crowded = shop(True, most=1)
    assert told(crowded, "roomy", run).startswith("roomy is false after 4 steps.")
