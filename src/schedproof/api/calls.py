"""`check` and `verify`. They decide nothing: both hand their subjects to `runner.gate.verify`."""

import os
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal, TypeAlias

from schedproof.api.arguments import InvalidArgument, budgets, path_in, said, validating
from schedproof.api.report import Report
from schedproof.explain.story.narrator import Storyteller
from schedproof.kernel.findings import InternalFault, Options
from schedproof.project.runner import gate
from schedproof.project.runner.executor import show_nothing
from schedproof.project.runner.fresh_process import run_verify
from schedproof.project.runner.results import Status, Verification
from schedproof.project.runner.settings import Settings
from schedproof.project.suite.given import argument, given_subject
from schedproof.project.suite.model import ENGINES
from schedspec import Always, Eventually, Kind, Machine, Monitor, Rules, Scope
from schedspec.properties.setting import CLASSES

Engine: TypeAlias = Literal["explore", "prove", "fuzz"]
By: TypeAlias = Literal["need", "priority", "tenant"]
Asked: TypeAlias = Mapping[str, Any] | Always | Eventually | Monitor


def check(
    subject: Callable[..., Any] | str | Machine[Any, Any],
    /,
    *,
    gpus: int | None = None,
    scope: Scope | None = None,
    rules: Rules | None = None,
    params: Mapping[str, Any] | None = None,
    properties: Sequence[str] | Mapping[str, Asked] | None = None,
    expect: Mapping[str, str] | None = None,
    by: By | None = None,
    engines: Sequence[Engine] | None = None,
    seconds: float | None = None,
    states: int | None = None,
    memory: int | None = None,
    seed: int = 0,
) -> Report:
    """Check a policy, a built-in policy by its name, or a machine.

    A policy needs `gpus` and `scope`. The arguments up to `engines` mean what they do in a model
    file. `properties` lists names, or maps each name to its terms or to a property of your own.
    `seconds` is the budget of one engine, `states` of one search, and `memory` is in bytes.

    The subject runs in a forked process, and no file is written. Raises `InvalidArgument` if it
    cannot be checked.
    """
    has_columns = any(column for *_, column in compile("x", "", "eval").co_positions())
    if sys.flags.optimize or not has_columns:
        raise InvalidArgument(
            "verdicts rest on asserts and on the columns of code, which this Python leaves out. "
            "Run it without -O and without -X no_debug_ranges."
        )
    with validating():
        limits = budgets(seconds, states=states, memory=memory, seed=seed)
        settings = Settings(
            memory=limits.pop("memory", None),
            options=Options(**limits, cache=False),
            narrator=Storyteller(),
        )
        given = given_subject(
            subject,
            gpus=gpus,
            scope=scope,
            rules=rules,
            params=params,
            properties=properties,
            expect=expect,
            by=by,
            engines=engines,
        )
    found = gate.verify([given], settings, show_nothing)
    found = replace(found, notices=(*found.notices, *_unused_values(scope)))
    return _report(found, subject if isinstance(subject, Machine) else None)


def _unused_values(scope: Scope | None) -> Iterator[str]:
    """A kind in a model file inherits the scope's values, and a `Kind` does not."""
    if scope is None or not scope.kinds:
        return
    for name, default in Kind().columns.items():
        own = tuple(getattr(scope, name))
        used = [value for kind in scope.kinds for value in getattr(kind, name)]
        if own != default and any(value not in used for value in own):
            yield (
                f"the scope's own {name} were not checked, as every job is of one of its kinds. "
                "Give them to each Kind that may have them"
            )


def verify(
    *paths: str | os.PathLike[str],
    properties: Sequence[str] | None = None,
    by: By | None = None,
    engine: Engine | None = None,
    baseline: str | os.PathLike[str] | None = None,
    recheck: bool = False,
    save: bool = False,
    seconds: float | None = None,
    states: int | None = None,
    memory: int | None = None,
    workers: int | None = None,
    seed: int = 0,
    cache: bool = True,
) -> Report:
    """Check models, proof scripts, traces and folders of them, as `schedproof verify` does.

    Each argument is the flag of the same name, and `memory` is in bytes. The files are read anew,
    whatever this program has imported. Raises `InvalidArgument` if one cannot be checked.
    """
    if not paths:
        raise InvalidArgument('verify needs a path, as in verify("models/") or verify(".")')
    with validating():
        flags = budgets(seconds, states=states, memory=memory, workers=workers, seed=seed)
        if memory is not None:
            flags["memory"] = f"{memory >> 20}M"
        if by is not None:
            flags["by"] = argument("by", by).choice(CLASSES, "class of jobs")
        if engine is not None:
            flags["engine"] = argument("engine", engine).choice(ENGINES, "engine")
        if baseline is not None:
            flags["baseline"] = path_in("baseline", baseline)
        words = [f"--{name}={value}" for name, value in flags.items()]
        if properties is not None:
            words += [f"--property={n.text()}" for n in argument("properties", properties).items()]
        words += ["--recheck"] * argument("recheck", recheck).flag()
        words += ["--save"] * argument("save", save).flag()
        words += ["--no-cache"] * (not argument("cache", cache).flag())
        words += [str(path_in("verify", path).absolute()) for path in paths]
    ran = run_verify(words)
    if ran.found is None:
        error = InvalidArgument if ran.status == Status.BAD_INPUT else InternalFault
        raise error(ran.errors.strip() or f"schedproof verify ended with status {ran.status}")
    return _report(ran.found)


def _report(found: Verification, machine: Machine[Any, Any] | None = None) -> Report:
    """A report that left out what could not be checked would be taken for the whole."""
    if found.faults:
        raise InternalFault("\n".join(found.faults))
    if found.errors:
        raise InvalidArgument("\n".join(map(said, found.errors)))
    return Report(found, machine)
