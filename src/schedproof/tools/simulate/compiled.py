"""The event loop as native code."""

import threading
from collections.abc import Callable
from typing import Any

import numpy as np

from schedproof.kernel.ir.types import INT, Buffer, Seq, Struct, Type
from schedproof.kernel.native.assembly import Site
from schedproof.kernel.native.memory import Cells
from schedproof.kernel.python import lower
from schedproof.kernel.python.hints import named_types, type_of_hint
from schedproof.kernel.python.intrinsics import Conform, overwrite
from schedproof.tools.simulate import horizon, loop, loop_memory, meters
from schedproof.tools.simulate.long_lists import LongListFunction
from schedproof.tools.simulate.loop import event_loop
from schedproof.tools.simulate.loop_memory import STOP, JobLists, ResultArrays, RunLimits
from schedproof.tools.simulate.policy_traits import Traits
from schedproof.tools.simulate.requests import Requests, Variety
from schedspec import progress
from schedspec.records import Job, Policy, State
from schedspec.rules import Rules

_WORTH_OPTIMISING = 3_000
"""Jobs."""
_WATCH_SECONDS = 0.2


class CompiledLoop:
    """Raises `Unsupported`."""

    def __init__(
        self, policy: Policy, rules: Rules, initial: State, traits: Traits, variety: Variety
    ) -> None:
        job = type_of_hint(Job, named=named_types(variety.requests))
        assert isinstance(job, Struct)
        conform, memory, jobs = Conform(job), Buffer(64), Seq(tuple, job)

        def store(address: int, record: Job) -> None:
            overwrite(address, conform(record))

        params: list[Type] = [
            Struct(RunLimits, (INT,) * len(RunLimits._fields)),
            Struct(Requests, (memory,) * len(Requests._fields)),
            Struct(ResultArrays, (memory,) * len(ResultArrays._fields)),
            Struct(JobLists, (memory, jobs, memory, jobs, memory, memory, memory, INT, INT)),
        ]
        program = lower(
            event_loop(policy, rules, initial, traits, variety.request_at, store), params, INT
        )
        # `progress` only adds and takes away spans of a run, whose length is limited.
        trusted = [str(each.__file__) for each in (loop, horizon, meters, loop_memory, progress)]
        self._function = LongListFunction(program, job, trusted=trusted)

    def prepare(self, jobs: int) -> None:
        if jobs >= _WORTH_OPTIMISING:
            self._function.optimise()

    def run(
        self,
        limits: RunLimits,
        requests: Requests,
        results: ResultArrays,
        watch: Callable[[], None],
    ) -> int | Site:
        """It runs in a thread of its own, so that Ctrl-C is heard and progress can be shown."""
        function, total = self._function, limits.total
        most = min(total, limits.backlog + limits.gpus + 1)
        live, dormant, as_of, active, vacant = map(Cells, (total, total, total, most, most))
        records = Cells(most * function.record_words)
        words: list[Any] = [
            *limits,
            *(array.ctypes.data for array in (*requests, *results)),
            *(live, total, live, total, active, most, active, most, dormant, as_of, vacant),
            *(records, 8 * function.record_words),
        ]
        assert all(a.dtype == np.int64 and a.flags.c_contiguous for a in (*requests, *results))
        self.prepare(total)
        answers: list[list[int] | Site] = []
        frame = function.new_frame()
        thread = threading.Thread(target=lambda: answers.append(function.run(frame, *words)))
        thread.start()
        try:
            while thread.is_alive():
                thread.join(_WATCH_SECONDS)
                watch()
        finally:
            results.progress[STOP] = 1
            thread.join()
        return answers[0] if isinstance(answers[0], Site) else answers[0][0]
