"""Puts violations into words as plain data. Rich is imported only once one is printed."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from schedproof.explain.terminal import Terminal
from schedspec.machine import Machine

if TYPE_CHECKING:
    from schedproof.explain.story.data import Blame
    from schedproof.kernel.replay.violation import Violation
    from schedproof.kernel.theorems.statement import Theorem


@dataclass(frozen=True)
class Storyteller:
    """Its stories are the JSON of a `Story`, so they fit any terminal, page or cache."""

    def sentence(self, machine: Machine[Any, Any], violation: "Violation") -> str:
        from schedproof.explain.story.telling import sentence

        return sentence(machine, violation)

    def story(self, machine: Machine[Any, Any], violation: "Violation") -> str:
        from schedproof.explain.story.telling import story_of

        return story_of(machine, violation).to_json()

    def theorem(self, theorem: "Theorem", inputs: Mapping[str, Any], text: str) -> str:
        from schedproof.explain.story.telling import theorem_story

        return theorem_story(theorem, inputs, text).to_json()


def blames_in(story: str) -> "tuple[Blame, ...]":
    """Of what `Storyteller` told, if it told anything."""
    if not story:
        return ()
    from schedproof.explain.story.data import Story

    return Story.from_json(story).blames


def printed(story: str, terminal: Terminal) -> str:
    """What `Storyteller` told, as text for `terminal`."""
    from schedproof.explain.story.data import Story, StoryShape

    told = Story.from_json(story)
    if told.shape is StoryShape.THEOREM:
        return "\n".join(terminal.lines("\n".join([told.sentence, *told.remarks])))
    from schedproof.explain.story.text import StoryText

    return terminal.render(StoryText(told))
