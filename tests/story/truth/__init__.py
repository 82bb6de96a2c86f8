"""Checks all that a story says and draws against the states of its trace."""

from story.truth import endings, loops  # noqa: F401 (they add to the grammar)
from story.truth.blames import check_blames
from story.truth.grammar import read
from story.truth.pictures import check_amounts, check_chart, check_rows, check_spans
from story.truth.steps import check_steps
from story.truth.trace import Trace


def check(machine, violation, story):
    trace = Trace(machine, violation)
    read(trace, "sentence", story.sentence)
    check_steps(trace, story)
    check_blames(trace, story)
    check_spans(trace, story)
    for width in (40, 100):
        check_rows(story, width)
    check_amounts(trace, story)
    check_chart(story)
