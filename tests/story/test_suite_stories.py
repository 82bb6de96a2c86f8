"""Every saved counterexample of the bundled suite reads as a story, and a true one."""

import re
from pathlib import Path

import pytest

from schedproof.explain.html import replay_page
from schedproof.explain.story.data import StoryShape
from schedproof.explain.story.telling import story_of
from schedproof.explain.story.tick_replay import settings_of
from schedproof.project.traces.itf import Trace
from schedproof.project.traces.regression import replay
from schedproof.project.traces.saved_trace import model_of, read_saved
from schedspec import Rules
from schedspec.properties import NAMED_PROPERTIES, RESERVED_NAMES
from story.truth import check

TRACES = Path(__file__).parents[2] / "counterexamples"


def is_in_the_grammar(machine, story):
    """`story.truth` reads no sentence about a mixed cluster, or about the machine's own rules."""
    rules = settings_of(machine).get("rules", Rules())
    is_mixed = rules.open_ended or rules.has_speeds or rules.growth or rules.resources
    has_other_failures = rules.reshapes or rules.calm or "may stay down" in machine.scope
    is_later = story.property in NAMED_PROPERTIES.keys() - RESERVED_NAMES
    return not (is_mixed or has_other_failures or is_later)


@pytest.mark.slow
def test_each_names_its_victim_or_the_line_to_blame():
    told = 0
    for path in sorted(TRACES.rglob("*.itf.json")):
        if isinstance(trace := read_saved(path), Trace):
            with model_of(trace, trace.model, {}) as assembly:
                violation = replay(assembly.machine, trace).violation
                story = story_of(assembly.machine, violation)
                if story.shape is StoryShape.POOL and is_in_the_grammar(assembly.machine, story):
                    check(assembly.machine, violation, story)
            assert "never leaves" not in story.sentence and not story.remarks, path.name
            assert story.sources and 'class="sentence"' in replay_page("", "", story, None)
            if story.shape is StoryShape.POOL:
                told += 1
                assert story.victims or story.where, path.name
                assert set(story.victims[:1]) <= set(re.findall(r"\w+", story.sentence)), path.name
    assert told > 40
