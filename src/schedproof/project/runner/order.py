"""Long tasks start first, so that no core is left alone with one at the end."""

import math

from schedproof.inputs import BadInput
from schedproof.project.runner.settings import Task
from schedproof.project.suite.discovery import Kind
from schedproof.project.suite.model import read_model

_ENGINE_SECONDS = {"explore": 0.5, "prove": 2.0, "fuzz": 0.5}
_THEOREM_SECONDS = 1.0


def guessed_seconds(task: Task) -> float:
    """For a task that has never run here. Only the order of the guesses matters."""
    if task.subject.kind is not Kind.MODEL:
        return _THEOREM_SECONDS * len(task.theorems) ** 2  # long proofs are split up
    try:
        model = task.subject.model or read_model(task.subject.path, task.subject.kueue)
    except BadInput:
        return 0.0
    seconds = sum(_ENGINE_SECONDS[engine] for engine in model.engines)
    if model.pool and "explore" in model.engines:
        # The states grow about as the kinds of job to the power of the live jobs.
        seconds += min(model.pool.jobs * math.log10(model.pool.submissions + 1), 10) ** 3 / 100
    return seconds
