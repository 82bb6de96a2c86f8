"""Does once, before forking, what every worker would do for itself. No user's code runs here."""

import gc
from dataclasses import replace
from importlib import import_module
from typing import Any

import schedspec
from schedproof.kernel.findings import Run
from schedproof.project.runner.settings import ENGINES, Settings
from schedspec.machine import Machine

_LIBRARIES = {"explore": "llvmlite.binding", "prove": "z3", "fuzz": "hypothesis.stateful"}
_LAZY = {
    "explore": ("kernel.python.lowering.program",),
    "prove": (
        "kernel.python.lowering.program",
        "guessing.prove.any_size",
        "guessing.prove.theorems",
    ),
    "fuzz": ("guessing.fuzz.campaign",),
}


def preload(engine: str | None) -> None:
    for name in [engine] if engine else _LIBRARIES:
        import_module(_LIBRARIES[name])
        import_module(ENGINES[name])
        for module in _LAZY[name]:
            import_module(f"schedproof.{module}")
    for check in ("model_check", "trace_check", "evidence"):
        import_module(f"schedproof.project.runner.{check}")


def rehearse(settings: Settings) -> None:
    """Fills the caches of parsed source and compiled kernels. Z3 is left alone: it has threads."""
    from schedproof.kernel.replay.judge import judge
    from schedspec.policies import BUILT_IN

    preload(settings.engine)
    scope = schedspec.Scope(jobs=1, needs=(1,), durations=(1,))
    machine: Machine[Any, Any] = schedspec.base_machine(BUILT_IN["fcfs"], gpus=1, scope=scope)
    if settings.narrator:
        broken = replace(machine, properties={"": schedspec.Always(lambda state: False)})
        if violation := judge(broken, "", Run(machine.initial, ())):
            settings.narrator.story(broken, violation)
    if settings.engine in (None, "explore"):
        from schedproof.kernel.search import compiled_routines, interning, strong_components
        from schedproof.kernel.search.observations import lowered_step
        from schedproof.kernel.search.reductions import plan_for

        plan_for(machine, lowered_step(machine), reduce=True)
        for kernel in (interning.enter, strong_components.measure):
            compiled_routines.compiled(kernel, settings.options.cache).optimise()
    if settings.engine in (None, "fuzz"):
        # Hypothesis imports much, and collects all garbage, before its first draw.
        from schedproof.guessing import fuzz

        fuzz.check(machine, ["no-crash"], replace(settings.options, runs=5))
    # The workers' collectors would copy every page that they look at.
    gc.freeze()
