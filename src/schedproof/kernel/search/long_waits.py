"""Runs in which a job waits as long as the graph says, replayed on the Python source."""

from contextlib import suppress
from dataclasses import replace

from schedproof.kernel.any_machine import AnyMachine
from schedproof.kernel.findings import Finding, InternalFault, Run
from schedproof.kernel.replay.wait_limits import WaitLimits, judge_wait, leaving_property
from schedproof.kernel.search import strong_components
from schedproof.kernel.search.budget import OutOfBudget
from schedproof.kernel.search.liveness import JobGraph


def with_replayed_wait(machine: AnyMachine, graph: JobGraph, finding: Finding) -> Finding:
    waits = list((finding.worst_wait or {}).values())
    longest = 0 if None in waits else max(filter(None, waits), default=0)
    if longest and finding.property == leaving_property(machine):
        with suppress(OutOfBudget, MemoryError):
            overdue_run(machine, graph, finding.property, WaitLimits(longest - 1))
            return replace(finding, is_worst_wait_replayed=True)
    return finding


def overdue_run(machine: AnyMachine, graph: JobGraph, name: str, limits: WaitLimits) -> Run:
    for job_class, waits in graph.waits_by_class(name):
        limit = limits.of(job_class)
        if limit is None or waits.control[strong_components.WORST] <= limit:
            continue
        run, arrival = graph.long_wait(waits, job_class, limit + 1)
        # If nothing on the way read the job's class, any event of the kind may have brought it.
        before, after = run.events[:arrival], run.events[arrival + 1 :]
        kin = [e for e in machine.events if arrival >= 0 and type(e) is type(run.events[arrival])]
        for events in (run.events, *((*before, event, *after) for event in kin)):
            if violation := judge_wait(machine, limits, Run(machine.initial, events)):
                return violation.run
    raise InternalFault("explore found a long wait that does not replay on the Python source")
