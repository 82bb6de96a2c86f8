"""Which subjects and budgets the arguments ask for."""

import os
import sys
from argparse import Namespace
from pathlib import Path
from typing import Any

from schedproof.explain.output import say
from schedproof.explain.terminal import Terminal
from schedproof.inputs import BadInput
from schedproof.kernel.findings import Options
from schedproof.project.runner.settings import Settings
from schedproof.project.suite import discovery
from schedproof.project.suite.discovery import Subject


def chosen_subjects(arguments: Namespace) -> tuple[list[Subject], list[BadInput]]:
    """A path that is wrong does not keep the others from being checked."""
    subjects: list[Subject] = []
    errors = []
    for path in arguments.paths:
        try:
            if not path:
                raise BadInput(None, "one of the paths is empty")
            subjects += discovery.subjects_at(Path(path))
        except BadInput as error:
            errors.append(error)
    if arguments.bundled:
        subjects += _bundled(arguments, "Checking the bundled suite.")
    elif not arguments.paths:
        subjects = _default(arguments)
    return discovery.without_repeats(subjects), errors


def passed_over(arguments: Namespace, subjects: list[Subject]) -> tuple[str, ...]:
    paths = arguments.paths or ([] if arguments.bundled else ["."])
    folders = [Path(path) for path in paths if os.path.isdir(path)]  # noqa: PTH112 (never raises)
    return tuple(notice for path in folders for notice in discovery.passed_over(path, subjects))


def chosen_settings(arguments: Namespace, **options: Any) -> Settings:
    """From the flags that `add_budgets` declares, with a command's own `options`."""
    default = Options()
    seconds, states = arguments.seconds or default.seconds, arguments.states or default.states
    chosen = Options(seconds=seconds, states=states, seed=arguments.seed, **options)
    return Settings(options=chosen, workers=arguments.workers, memory=arguments.memory)


def _default(arguments: Namespace) -> list[Subject]:
    here = Path.cwd()
    if discovery.is_suite(here):
        return discovery.subjects_at(here)
    absent = "no suite here (no models/, proofs/ or counterexamples/)"
    if os.environ.get("CI", "").lower() not in ("", "0", "false"):
        raise BadInput(
            None,
            f"nothing to check: there is {absent}. Under CI the bundled suite is not taken in "
            "its place: give a path, or --bundled.",
        )
    return _bundled(arguments, f"Checking the bundled suite, as there is {absent}.")


def _bundled(arguments: Namespace, notice: str) -> list[Subject]:
    if getattr(arguments, "save", False):
        raise BadInput(None, "--save would write into the bundled suite. Give a model of your own.")
    stream = sys.stderr if arguments.json else sys.stdout
    say(Terminal.of(stream).lines(notice), stream)
    return discovery.bundled_subjects()
