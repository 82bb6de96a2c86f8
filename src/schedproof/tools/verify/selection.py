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
from schedproof.project.kueue.source import files_in, is_yaml
from schedproof.project.runner.settings import Settings
from schedproof.project.suite import discovery
from schedproof.project.suite.discovery import Subject


def chosen_subjects(arguments: Namespace) -> tuple[list[Subject], list[BadInput]]:
    """A path that is wrong does not keep the others from being checked."""
    subjects: list[Subject] = []
    errors = []
    configurations: dict[str, list[Path]] = {}
    for path in arguments.paths:
        try:
            if not path:
                raise BadInput(None, "one of the paths is empty")
            if is_yaml(Path(path)) and not os.path.isdir(path):  # noqa: PTH112 (never raises)
                configurations.setdefault("", []).append(Path(path))
            elif _holds_only_yaml(Path(path)):
                configurations[path] = [Path(path)]
            else:
                subjects += discovery.subjects_at(Path(path))
        except BadInput as error:
            errors.append(error)
    release = getattr(arguments, "kueue_release", None)
    if release and not configurations:
        errors.append(
            BadInput(None, "--kueue-release is for YAML. A model has `release` in [params]")
        )
    if configurations:
        from schedproof.project.kueue.subjects import subjects_of

        found, refusals = subjects_of(list(configurations.values()), release or "")
        subjects, errors = subjects + found, errors + refusals
    if arguments.bundled:
        subjects += _bundled(arguments, "Checking the bundled suite.")
    elif not arguments.paths:
        subjects = _default(arguments)
    return discovery.without_repeats(subjects), errors


def _holds_only_yaml(path: Path) -> bool:
    if not os.path.isdir(path) or discovery.is_suite(path):  # noqa: PTH112 (never raises)
        return False
    try:
        discovery.subjects_at(path)
    except BadInput:
        return any(map(is_yaml, files_in(path)[0]))
    return False


def passed_over(arguments: Namespace, subjects: list[Subject]) -> tuple[str, ...]:
    paths = arguments.paths or ([] if arguments.bundled else ["."])
    folders = [Path(path) for path in paths if os.path.isdir(path)]  # noqa: PTH112 (never raises)
    notices = [notice for path in folders for notice in discovery.passed_over(path, subjects)]
    configurations = list(dict.fromkeys(each.kueue.paths for each in subjects if each.kueue))
    if len(configurations) > 1:
        from schedproof.project.kueue.subjects import split_cohorts

        notices += split_cohorts(configurations)
    return tuple(notices)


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
