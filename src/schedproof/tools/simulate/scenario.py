"""The workloads and the settings that a command line asks for (see `workload_flags`)."""

import math
import re
import tomllib
from argparse import Namespace
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from schedproof.inputs import BadInput, nearest
from schedproof.tools.histories.durations import span
from schedproof.tools.histories.formats import read_history
from schedproof.tools.histories.history import History
from schedproof.tools.histories.read_options import ReadOptions
from schedproof.tools.simulate.result_arrays import DEFAULT_BACKLOG, latest_tick
from schedproof.tools.simulate.synthetic import (
    DEFAULT_SCALE,
    FINEST_SCALE,
    WARM_UP,
    Mix,
    theta_needs,
)
from schedproof.tools.simulate.tenant_numbers import numbered_as
from schedproof.tools.simulate.workload import MAX_TICKS, Workload, recorded
from schedspec.features.preemption import Preemption
from schedspec.features.tenants import Tenant, name_of
from schedspec.features.wake_ups import Decisions
from schedspec.rules import Rules

_SYNTHETIC = ("theta", "needs", "jobs", "seeds", "durations", "sigma", "noise")
_DRAWN = ("priorities", "tenants")
_SCALE_FOR_TICKS = 1_000
_TRACE_BACKLOG = 100_000
_IN_UNITS = re.compile(r"((?:\d+\.?\d*|\.\d+)(?:e-?\d{1,2})?)u")
_IN_SECONDS = re.compile(r"(?:\d+(?:\.\d+)?(?:ms|s|min|m|h|d|w))+")


@dataclass(frozen=True, kw_only=True)
class Scenario:
    """It has a `mix`, or else a `history` and its workload."""

    gpus: int
    scale: float
    jobs: int
    """How many are made for each seed, or were read."""
    seeds: tuple[int, ...] = (0,)
    warm_up: float = 0.0
    mix: Mix | None = None
    history: History | None = None
    replayed: Workload | None = None
    speed: float = 1.0
    """By how much a history's arrivals were sped up."""
    tenants: tuple[Tenant, ...] = ()
    """Those of a model, for their names."""

    @classmethod
    def of(cls, arguments: Namespace, gpus: int | None = None, ticking: bool = False) -> "Scenario":
        """`gpus` serves if no flag or file gives them. `ticking` lowers the default scale."""
        if arguments.trace is not None:
            return _of_trace(arguments, gpus)
        if ReadOptions.of(arguments) != ReadOptions():
            raise BadInput(None, "the flags for reading a recorded history need --trace")
        mix = _mix(arguments, _pool(arguments.gpus or gpus))
        return cls(
            gpus=mix.gpus,
            scale=arguments.scale or (_SCALE_FOR_TICKS if ticking else DEFAULT_SCALE),
            jobs=arguments.jobs or 30_000,
            seeds=arguments.seeds or (1, 2, 3, 4, 5),
            warm_up=WARM_UP if arguments.warm_up is None else arguments.warm_up,
            mix=mix,
        )

    def for_tenants(self, tenants: Sequence[Tenant]) -> "Scenario":
        """With a history's tenants numbered as a model that has these numbers them."""
        if self.history is None or self.replayed is None or not tenants:
            return self
        history = numbered_as(self.history, tenants)
        more = {**self.replayed.more, "tenant": history.tenant}
        return replace(self, history=history, replayed=replace(self.replayed, more=more))

    def finest(self, backlog: int) -> "Scenario":
        """At as many ticks a unit, up to a billion, as a run of this length can count."""
        if self.mix is None:
            return self
        length = 10 * (self.jobs / self.mix.rate * max(self.mix.load, 1) + 1000)
        room = min(latest_tick(min(backlog, self.jobs), self.gpus), MAX_TICKS) / length
        return replace(self, scale=min(10 ** max(int(math.log10(room)), 0), FINEST_SCALE))

    def workload(self, seed: int, jobs: int | None = None) -> Workload:
        if self.mix is not None:
            return self.mix.draw(jobs or self.jobs, seed, self.scale, self.warm_up)
        assert self.replayed is not None
        return self.replayed

    def gives(self, attribute: str) -> bool:
        """Whether its jobs come with a priority, an estimate or a tenant."""
        column = self.workload(0, jobs=1).more.get(attribute)
        return column is not None and (self.mix is not None or bool(column.any()))

    @property
    def usual_backlog(self) -> int:
        return DEFAULT_BACKLOG if self.mix else _TRACE_BACKLOG

    def class_name(self, by: str, value: int) -> str:
        if by == "tenant" and self.history is not None and 0 <= value < len(self.history.tenants):
            return self.history.tenants[value]
        return name_of(self.tenants if by == "tenant" else (), value)

    def class_named(self, by: str, name: str | int) -> int:
        """The reverse of `class_name`. Tenants whose names are words also go by their numbers."""
        known: dict[str, int] = {}
        if by == "tenant" and self.history is not None:
            known = {self.class_name(by, at): at for at in set(self.history.tenant.tolist())}
        if str(name) in known:
            return known[str(name)]
        if isinstance(name, int) and not any(map(str.isdecimal, known)):
            return name
        hint = nearest(str(name), sorted(known)) if known else "A class is a number, as in 8=12u."
        raise BadInput(None, f"no simulated job has the {by} '{str(name)[:80]}'. {hint}")

    def ticks(self, text: str) -> int | None:
        """Of a time that carries a unit. None if `text` is no such thing."""
        text = text.strip()[:100]
        in_units, in_seconds = _IN_UNITS.fullmatch(text), _IN_SECONDS.fullmatch(text)
        if not (in_units or in_seconds):
            return None
        if bool(in_units) != bool(self.mix):
            wanted = "mean durations, as in 0.5u" if self.mix else "seconds, as in 90s or 2h"
            raise BadInput(None, f"'{text}' has the wrong unit: this workload counts {wanted}")
        ticks = (float(in_units[1]) if in_units else span(text)) * self.scale
        if 0 < ticks <= 0.5 or ticks > MAX_TICKS:
            size = "less than one tick" if ticks < 1 else "more than 2^52 ticks"
            raise BadInput(None, f"'{text}' is {size} at a scale of {self.scale:g}")
        return round(ticks)

    def value(self, text: str) -> Any:
        """Of a parameter: a time, a TOML value, or else the text itself."""
        if (ticks := self.ticks(text)) is not None:
            return ticks
        try:
            return tomllib.loads(f"value = {text}")["value"]
        except (ValueError, RecursionError):
            return {"true": True, "false": False, "none": None}.get(text.lower(), text)

    def time_flag(self, arguments: Namespace, name: str) -> int | None:
        text = getattr(arguments, name)
        if text is None:
            return None
        ticks = int(text) if re.fullmatch(r"[0-9]{1,15}", text) else self.ticks(text)
        if ticks is None:
            example = "mean durations, as in 0.5u" if self.mix else "a time such as 90s or 2h"
            raise BadInput(None, f"{_flag(name)} takes whole ticks or {example}; not '{text[:80]}'")
        return ticks

    def rules(self, arguments: Namespace, rules: Rules) -> Rules:
        """`rules`, changed by the flags of the machine. `--poll` is for the `Simulator`."""
        names = ("checkpoint_every", "preemption_cost", "eviction_delay")
        changes: dict[str, Any] = {name: self.time_flag(arguments, name) for name in names}
        every = changes["checkpoint_every"]
        kind = arguments.preemption or (None if every is None else "checkpoint")
        if every == 0 or (every is not None and kind != "checkpoint"):
            raise BadInput(None, "--checkpoint-every is above 0, and for --preemption checkpoint")
        if kind == "checkpoint" and every is None and rules.preemption.value != kind:
            raise BadInput(None, "--preemption checkpoint needs --checkpoint-every")
        changes["preemption"] = kind and Preemption(kind)
        changes["decisions"] = arguments.decisions and Decisions(arguments.decisions)
        return replace(rules, **{key: value for key, value in changes.items() if value is not None})

    def as_json(self) -> dict[str, Any]:
        common = {"gpus": self.gpus, "jobs": self.jobs, "warm_up": self.warm_up}
        common["ticks_per_unit"] = self.scale
        if self.history is not None:
            return {**common, "unit": "s", "trace": self.history.as_json(), "speed": self.speed}
        assert self.mix is not None
        mix = {key: value for key, value in asdict(self.mix).items() if key != "tenants_from_scope"}
        return {**common, "unit": "mean duration", "seeds": self.seeds, "mix": mix}


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def _pool(gpus: int | None) -> int:
    if gpus is None:
        raise BadInput(None, "give the size of the pool, as in --gpus 64")
    return gpus


def _mix(arguments: Namespace, gpus: int) -> Mix:
    if (arguments.theta is None) == (arguments.needs is None):
        raise BadInput(None, "give one workload: --theta 0.4, --needs 1=0.9,8=0.1 or --trace FILE")
    if arguments.load is None:
        raise BadInput(None, "give the load, as in --load 0.85")
    if arguments.noise and arguments.sigma is None:
        raise BadInput(None, "--noise needs --sigma")
    durations, shape = arguments.durations or ("exponential", 0.0)
    return Mix(
        gpus=gpus,
        needs=arguments.needs or theta_needs(gpus, arguments.theta),
        load=arguments.load,
        durations=durations,
        shape=shape,
        sigma=arguments.sigma or 0.0,
        noise=arguments.noise or "mean",
        priorities=arguments.priorities or {},
        tenants=arguments.tenants or {},
    )


def _of_trace(arguments: Namespace, gpus: int | None) -> Scenario:
    for name in (*_SYNTHETIC, *_DRAWN):
        if getattr(arguments, name) is not None:
            raise BadInput(None, f"{_flag(name)} is for random workloads, and not for --trace")
    whole = read_history(Path(arguments.trace), ReadOptions.of(arguments))
    gpus = _pool(arguments.gpus or whole.gpus or gpus)
    history, speed = whole.workload(gpus), 1.0
    if arguments.load is not None:
        length = history.submit[-1] - history.submit[0]
        if length == 0:
            raise BadInput(history.path, "its jobs all arrive at once, so it has no load to change")
        speed = float(arguments.load * gpus * length / (history.need @ history.duration))
    # Whether ticks are seconds goes by the times as they were recorded.
    scale = arguments.scale or recorded(history).scale
    workload = recorded(replace(history, submit=history.submit / speed), scale)
    warm_up = arguments.warm_up or 0.0
    return Scenario(
        gpus=gpus,
        scale=scale,
        jobs=history.rows,
        warm_up=warm_up,
        history=history,
        replayed=replace(workload, warm_up=int(warm_up * len(workload))),
        speed=speed,
    )
