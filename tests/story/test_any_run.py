"""Whatever a policy does on whatever machine, all that its story says agrees with the states."""

import re
from dataclasses import replace
from functools import cache
from xml.etree import ElementTree

import pytest

from schedproof.explain.html import chart, picture, replay_page
from schedproof.explain.story import causes, gpu_pool, starvation, telling, timeline_grid
from schedproof.explain.story import facts as story_facts
from schedproof.explain.story.blame import recorder, trials
from schedproof.explain.story.telling import story_of
from schedproof.explain.story.tick_replay import Round
from schedproof.guessing.shrinking.shrinker import shrink
from story.truth import check, grammar
from story.truth.blames import check_blames
from story.truth.runs import counterexamples
from story.truth.trace import Trace

SEEDS = range(60)
found = cache(counterexamples)


def leave_out_blames(monkeypatch):
    """They take most of a story's time."""
    monkeypatch.setattr(telling, "blames_of", lambda *_: ())


def told(seeds):
    for seed in seeds:
        for machine, violation in (found if seed in SEEDS else counterexamples)(seed):
            yield seed, machine, violation, story_of(machine, violation)


def check_all(seeds):
    count = 0
    for seed, machine, violation, story in told(seeds):
        try:
            check(machine, violation, story)
        except AssertionError as error:
            raise AssertionError(f"seed {seed}: {error}") from error
        assert all(name in story.sentence for name in story.victims[:1]), seed
        count += 1
    return count


def test_every_number_and_job_agrees_with_the_trace():
    assert check_all(SEEDS) > 15


def test_every_story_has_a_picture_and_a_page():
    for *_, story in told(range(14)):
        ElementTree.fromstring(picture(story))
        assert 'class="sentence"' in replay_page("", "", story, None)


@pytest.mark.slow
def test_so_do_those_of_many_more_and_they_use_nearly_every_pattern():
    assert check_all(range(4000)) > 1500
    assert len(grammar.USED) >= len(grammar.RULES) * 0.9


@pytest.mark.slow
def test_so_do_those_of_shrunk_runs_whose_first_lap_has_not_settled():
    for seed in range(600):
        for machine, violation in counterexamples(seed):
            shrunk = shrink(machine, violation)
            check(machine, shrunk, story_of(machine, shrunk))


def test_any_other_number_or_job_in_a_sentence_is_noticed(monkeypatch):
    leave_out_blames(monkeypatch)

    def others(sentence):
        for match in re.finditer(r"\b(?:(\d+(?:,\d{3})*)|[A-Z]\d*)\b", sentence):
            number = match[1] and int(match[1].replace(",", ""))
            other = f"{number + 1:,}" if match[1] else "Z9"
            yield sentence[: match.start()] + other + sentence[match.end() :]

    changes = 0
    for _, machine, violation, story in told(SEEDS):
        trace = Trace(machine, violation)
        trace.ids["Z9"] = max(trace.jobs) + 1
        for sentence in others(story.sentence):
            changes += 1
            with pytest.raises((AssertionError, LookupError)):
                grammar.read(trace, "sentence", sentence)
                pytest.fail(f"{sentence} passes for {story.sentence}")
    assert changes > 80


@pytest.mark.slow
def test_any_other_line_value_or_outcome_in_a_blame_is_noticed():
    def others(blame):
        yield replace(blame, line=blame.line + 1)
        for match in re.finditer(r"`[^`]*`|\b(\d+|true|false|[A-Z]\d*)\b", blame.text):
            if match[1]:
                other = {"true": "false", "false": "true"}.get(match[1], f"{match[1]}77")
                text = blame.text[: match.start()] + other + blame.text[match.end() :]
                yield replace(blame, text=text)

    changes, kinds = 0, set()
    for _, machine, violation, story in told(range(30)):
        trace = Trace(machine, violation)
        kinds |= {blame.kind for blame in story.blames}
        for blame in (other for each in story.blames for other in others(each)):
            changes += 1
            with pytest.raises(AssertionError, match="not true"):
                check_blames(trace, replace(story, blames=(blame,)))
    assert changes > 40 and len(kinds) == 3


def test_a_sentence_that_is_not_recognised_fails():
    _, machine, violation, story = next(told(SEEDS))
    with pytest.raises(AssertionError, match="not recognised"):
        check(machine, violation, replace(story, sentence="Job A is unlucky."))


def needs_for_holdings(tick, jobs):
    return sum(job.need for job in set(jobs) & set(tick.occupants))


def rounded_up(row, letters, victims):
    scale = -(-sum(cells.size for cells in row) // max(letters, 1))
    sizes = [-(-cells.size // max(scale, 1)) for cells in row]
    ends = [min(sum(sizes[:n]), letters) for n in range(len(sizes) + 1)]
    return [cells._replace(size=b - a) for cells, a, b in zip(row, ends, ends[1:], strict=False)]


def at_least_5_high(look, area, *rest, labelled=chart.labelled):
    return labelled(look, (*area[:3], max(area[3], 5)), *rest)


FAULTS = {
    "a job has what it needs": (Round, "gpus_of", needs_for_holdings),
    "all GPUs are idle": (Round, "idle", property(lambda tick: tick.view.gpus)),
    "no work is lost": (Round, "lost", lambda tick, job: 0),
    "every job fits": (Round, "has_room", lambda tick, job, beside=None: True),
    "rivals stay": (story_facts.RunFacts, "stays", lambda facts, job: job in facts.last.jobs),
    "one job blocks": (causes, "blockers", lambda tick, job: tick.others(job)[:1]),
    "rivals are smaller": (
        starvation,
        "described",
        lambda *_: "other jobs that need fewer GPUs",
    ),
    "nobody takes over": (
        gpu_pool,
        "_again",
        lambda facts: "and again, for ever" * bool(facts.loop),
    ),
    "any test is to blame": (trials._Trials, "_is_chosen", lambda *_: True),
    "keys are one off": (
        recorder,
        "compared",
        lambda key: (*key, 1) if type(key) is tuple else key,
    ),
    "letters round up": (timeline_grid, "_squeezed", rounded_up),
    "bars have a least height": (chart, "labelled", at_least_5_high),
}


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.slow
def test_a_planted_fault_is_caught(fault, monkeypatch):
    monkeypatch.setattr(*FAULTS[fault])
    if FAULTS[fault][0] not in (trials._Trials, recorder):
        leave_out_blames(monkeypatch)
    with pytest.raises(AssertionError, match="not true"):
        check_all(range(200))
