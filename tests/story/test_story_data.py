import pickle
import random
from dataclasses import replace
from functools import partial
from pathlib import Path

from schedproof.explain.html import picture
from schedproof.explain.story.data import GpuUse, StepKind, Story
from schedproof.explain.story.gpu_places import GpuPlaces
from schedproof.explain.story.narrator import printed
from schedproof.explain.story.telling import sentence, story_of
from schedproof.explain.terminal import Terminal
from schedproof.kernel.findings import Run
from schedproof.kernel.replay.judge import judge
from schedproof.kernel.replay.violation import Violation
from schedspec import Eventually, Submit
from schedspec.policies import fcfs, first_fit
from schedspec.wording import Wording
from specimens import Door, T, idles_at_two, pool, run_of, shop, starving_run

UNFAIR = (Door.ENTER, Door.SERVE, Door.ENTER, Door.ENTER, Door.SERVE)


def told(machine, property, run):
    return story_of(machine, judge(machine, property, run))


def lines_taken(story, step):
    return {
        source.lines[taken.line - source.first_line].strip(): taken.times
        for taken in step.taken
        for source in [story.sources[taken.source]]
    }


def test_a_story_is_plain_data():
    machine = pool(first_fit)
    story = told(machine, "no-starvation", starving_run(machine))
    assert Story.from_json(story.to_json()) == story == pickle.loads(pickle.dumps(story))
    assert story.victims == ("B",) and story.loop == 4
    assert story.steps[-1].waits_for == (("B", "C"), ("B", "D"))
    assert [step.tick for step in story.echo if "B" in step.waiting and step.spans] == [3, 4, 5, 6]


def is_small(job):
    if job.need == 1:  # noqa: SIM103 (a line for each answer)
        return True
    return False


def small_only(view):
    if len(view.jobs) > 9:
        return []
    return [job for job in view.jobs if is_small(job)]


def test_the_lines_taken_are_those_of_the_step_with_its_helpers():
    machine = pool(small_only)
    story = told(machine, "deadlock-free", run_of(machine, [(8, 1), (1, 1), (1, 1), T]))
    assert [source.name for source in story.sources] == ["small_only", "is_small"]
    first, last = (lines_taken(story, story.ticks()[place]) for place in (0, -1))
    assert (first["return True"], first["return False"]) == (2, 1)
    assert "return True" not in last and "return []" not in first | last
    assert story.steps[0].taken == ()


def test_a_false_invariant_shows_its_predicate_in_the_last_step():
    machine = shop(True, most=1)
    story = told(machine, "roomy", Run(machine.initial, (Door.ENTER, Door.ENTER)))
    asked = [any('"roomy"' in line for line in lines_taken(story, step)) for step in story.steps]
    assert asked == [False, True]


def test_the_wording_in_the_docs_works():
    page = (Path(__file__).parents[2] / "docs/guide/own-machine.md").read_text("utf-8")
    names = {}
    exec(page.split("```python")[-1].split("```")[0], names)
    machine = replace(shop(True), wording=names["wording"])
    story = told(machine, "fair", Run(machine.initial, UNFAIR, 3))
    assert story.sentence == "Guest 1 is never served." and story.worded and not story.remarks


def test_the_parameters_that_replace_the_sources_defaults_are_given():
    machine = pool(partial(first_fit, spare=1))
    assert told(machine, "deadlock-free", run_of(machine, [(8, 1)])).params == "spare=1"


def test_a_policy_that_never_returns_shows_where_it_spins():
    def spins(view):
        while view.gpus:
            pass

    machine = pool(spins)
    story = told(machine, "no-crash", run_of(machine, [T]))
    assert "does not return" in story.sentence
    assert lines_taken(story, story.steps[0])["while view.gpus:"] > 1000


def test_a_pool_with_a_step_and_a_start_of_its_own_still_gets_a_chart():
    plain = pool(first_fit)
    machine = replace(
        plain,
        initial=plain.step(plain.initial, Submit(1, 1)),
        step=lambda state, event: plain.step(state, event),
    )
    story = told(machine, "no-starvation", run_of(machine, [(8, 1), (1, 2), T], [(1, 2), T]))
    assert story.sentence.startswith("Job B waits for ever for 8 GPUs: at most 7")
    assert "A: 1 GPU from the start" in picture(story)


def test_a_very_long_run_keeps_its_ends():
    machine = pool(idles_at_two)
    story = told(machine, "deadlock-free", run_of(machine, [T] * 900 + [(1, 1), (1, 1)]))
    (gap,) = [step for step in story.steps if step.kind is StepKind.GAP]
    assert len(story.steps) < 600 and "left out" in gap.text
    assert story.steps[story.loop].tick == 901


def test_a_wait_that_is_too_long_for_tune_needs_no_property():
    machine = pool(fcfs)
    run, states = run_of(machine, [(1, 2), (8, 1), T, T]), [machine.initial]
    for event in run.events:
        states.append(machine.step(states[-1], event))
    violation = Violation(property="max-wait", run=run, states=tuple(states), victim=1)
    told = "Job B waits 2 ticks: in ticks 1 and 2, A has GPUs that it needs."
    assert sentence(machine, violation) == told


def test_places_never_overlap_and_a_job_keeps_its_own():
    chance, layout, before = random.Random(0), GpuPlaces(4, 12), {}
    for _ in range(200):
        shares = {job: (int(job), GpuUse.RUNS) for job in chance.sample("123456", 3)}
        places = {job: set() for job in shares}
        for span in layout.place(shares, 100):
            places[span.job] |= set(range(span.first, span.first + span.count))
        used = set().union(*places.values())
        assert len(used) == sum(map(int, shares))
        assert len(used & set(range(4, 16))) == min(len(used), 12)
        assert all(
            before[job] - set(range(100, 200)) <= places[job] for job in places.keys() & before
        )
        before = places


def test_a_machine_tells_its_story_in_its_own_words():
    wording = Wording(
        sentence=lambda c: f"Guest {c.victim} is never served in {len(c.events)} steps.",
        event=lambda before, event, after: f"the door says {event.value}",
        state=lambda state: {"line": " ".join(f"g{n}" for n in state.queue)},
        job=lambda ticket: f"g{ticket}",
        waits_for=lambda state: [(f"g{n}", "the clerk") for n in state.queue],
    )
    machine = replace(shop(True), wording=wording)
    story = told(machine, "fair", Run(machine.initial, UNFAIR, 3))
    assert story.victims == ("g1",) and story.steps[-1].waits_for == (("g1", "the clerk"),)
    lines = printed(story.to_json(), Terminal(80)).splitlines()
    assert lines[0] == "Guest 1 is never served in 5 steps."
    assert ["┌", "4", "the", "door", "says", "enter", "g1", "g2"] in map(str.split, lines)


def test_wording_that_raises_gives_way_and_says_so():
    machine = replace(shop(True), wording=Wording(state=lambda s: {"a": "ab"[len(s.queue)]}))
    story = told(machine, "fair", Run(machine.initial, UNFAIR, 3))
    assert not story.worded and "Wording.state is not used" in story.remarks[0]
    assert "IndexError" in story.remarks[0]
    assert {step.parts[0].label for step in story.steps} == {"queue"}


def test_a_goal_that_is_never_reached_names_no_victim():
    machine = pool(idles_at_two, own={"empties": Eventually(lambda state: not state.jobs)})
    story = told(machine, "empties", run_of(machine, [(1, 1), (1, 1)], [T]))
    assert story.sentence.startswith("The goal of empties is never reached: tick 1 repeats for")
    assert not story.victims
