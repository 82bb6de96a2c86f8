"""Does once, before forking, what every worker would do for itself. No user's code runs here."""

import gc
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from importlib import import_module
from types import FunctionType
from typing import Any

import schedspec
from schedproof.kernel.findings import Run
from schedproof.project.runner.settings import ENGINES, Settings
from schedspec.machine import Machine

_LIBRARIES = {"explore": "llvmlite.binding", "prove": "z3", "fuzz": "hypothesis.stateful"}
_LAZY = {
    "explore": ("kernel.python.lowering.program", "kernel.crosscheck.comparison"),
    "prove": (
        "kernel.python.lowering.program",
        "guessing.prove.any_size",
        "guessing.prove.theorems",
        "guessing.prove.bounded",
    ),
    "fuzz": ("guessing.fuzz.campaign",),
}


def preload(engines: Sequence[str] | None) -> None:
    for name in engines or _LIBRARIES:
        import_module(_LIBRARIES[name])
        import_module(ENGINES[name])
        for module in _LAZY[name]:
            import_module(f"schedproof.{module}")
    for check in ("model_check", "trace_check", "evidence"):
        import_module(f"schedproof.project.runner.{check}")


def _read_the_reference() -> None:
    from schedproof.kernel.cpython.hidden_inputs import HiddenInputScan
    from schedproof.kernel.ir import Unsupported
    from schedproof.kernel.python.source import definition_of, local_names

    modules = [module for name, module in sys.modules.items() if name.startswith("schedspec.")]
    functions = [v for each in modules for v in vars(each).values() if type(v) is FunctionType]
    functions = [each for each in functions if each.__module__.startswith("schedspec.")]
    HiddenInputScan(functions)
    for function in functions:
        with suppress(Unsupported):
            local_names(definition_of(function))


def rehearse(settings: Settings) -> None:
    """Fills the caches of parsed source and compiled kernels. Z3 is left alone: it has threads."""
    from schedproof.kernel.replay.judge import judge
    from schedspec.policies import BUILT_IN

    preload(settings.engines)
    scope = schedspec.Scope(jobs=1, needs=(1,), durations=(1, 2))
    machine: Machine[Any, Any] = schedspec.base_machine(BUILT_IN["drain"], gpus=1, scope=scope)
    _read_the_reference()
    if settings.narrator:
        broken = replace(machine, properties={"false": schedspec.Always(lambda state: False)})
        violation = judge(broken, "false", Run(machine.initial, ()))
        assert violation is not None
        settings.narrator.story(broken, violation)
    if settings.allows("explore"):
        from schedproof.kernel.cpython.liveness_marks import Marks
        from schedproof.kernel.search import compiled_routines, interning, strong_components
        from schedproof.kernel.search.native_space import NativeSpace
        from schedproof.kernel.search.observations import following_jobs, lowered_step
        from schedproof.kernel.search.reductions import plan_for

        step = following_jobs(machine, lowered_step(machine), Marks(machine, machine.properties))
        NativeSpace(
            machine, plan_for(machine, step, reduce=True), replace(settings.options, cache=False)
        )
        for kernel in (interning.enter, strong_components.measure):
            compiled_routines.compiled(kernel, settings.options.cache).optimise()
    if settings.allows("fuzz"):
        # Hypothesis imports much, and collects all garbage, before its first draw.
        from schedproof.guessing import fuzz

        fuzz.check(machine, ["no-crash"], replace(settings.options, runs=5))
    # The workers' collectors would copy every page that they look at.
    gc.freeze()
