"""One set of values, in a worker: the search, and the witness of a failure."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

from schedproof.guessing.shrinking.shrinker import shrink
from schedproof.inputs import BadInput
from schedproof.kernel.cpython.failure import MachineFault
from schedproof.kernel.findings import InternalFault, Options, Run
from schedproof.kernel.replay.violation import Violation
from schedproof.kernel.replay.wait_limits import MAX_WAIT, WaitLimits, judge_wait, leaving_rules
from schedproof.kernel.search.worst_costs import WorstCosts, measure
from schedproof.project.luck.subjects import luck_of_model
from schedproof.project.runner.evidence import confirm
from schedproof.project.runner.inquiry import Inquiry
from schedproof.project.runner.results import ticks
from schedproof.project.runner.settings import LOADING, REPLAYING, Narrator, Task, begin
from schedproof.project.runner.workers import Link
from schedproof.project.suite.assembly import Assembly, assemble
from schedproof.project.suite.discovery import subjects_at
from schedproof.project.suite.model import read_model
from schedproof.project.suite.variants import variant
from schedproof.project.traces import itf
from schedproof.project.traces.trace_files import write_trace
from schedproof.tools.tune.aim import Aim
from schedproof.tools.tune.results import Evidence, Fit, Params, Trial, Witness
from schedspec.machine import Machine


@contextmanager
def assembled(aim: Aim, params: Params) -> Iterator[Assembly]:
    with assemble(variant(read_model(aim.model), aim.values(params), aim.by)) as assembly:
        rules = leaving_rules(assembly.machine)
        if not rules:
            raise BadInput(aim.model, "tune needs a machine with an EveryJobLeaves property")
        if len(rules) > 1 and all(rule.among for rule in rules.values()):
            cause = f"{' and '.join(rules)} each follow only some jobs, and tune measures one"
            raise BadInput(aim.model, f"{cause}; add an EveryJobLeaves with no `among`")
        try:
            yield assembly
        except MachineFault as fault:
            raise BadInput(aim.model, str(fault)) from None


def try_params(aim: Aim, options: Options, params: Params, link: Link) -> Trial:
    task = _task(aim)
    begin(LOADING, task, options, link)
    with assembled(aim, params) as assembly:
        machine = assembly.machine
        inquiry = Inquiry(machine, partial(begin, task=task, options=options, link=link))
        inquiry.luck = luck_of_model(assembly, {}, inquiry.begin(LOADING))
        if cause := inquiry.obstacle():
            return Trial(params=params, fit=Fit.UNKNOWN, reason=cause, scope=machine.scope)
        trial = Trial(params=params, fit=Fit.MEASURED)
        if aim.searches:
            measures = measure(machine, inquiry.begin("explore"), aim.max_wait)
            inquiry.begin(REPLAYING)
            found = [each for each in (measures.broken, measures.leaving) if each]
            inquiry.take(inquiry.vetted(found, "explore"))
            leaving = inquiry.verdict(measures.leaving.property)
            scope, warnings = leaving.scope, leaving.warnings
            has_others = machine.wording is not None and machine.wording.has_other_jobs
            # The scope of a pool names its `[among]` already.
            is_among = leaving_rules(machine)[leaving.property].among and not assembly.model.pool
            if is_among or has_others:
                scope += f"; only the jobs that {leaving.property} follows"
            if has_others:
                warnings += (
                    f"a wait counts only while {leaving.property} follows its job. "
                    "Outside that time, a job may wait for any number of ticks",
                )
            trial = Trial(
                params=params,
                fit=Fit.UNKNOWN,
                scope=scope,
                states=leaving.states,
                worst_wait=leaving.worst_wait,
                idle=None if leaving.worst_wait is None else measures.idle,
                notes=(*leaving.notes, *(assembly.cohort.notices if assembly.cohort else ())),
                warnings=warnings,
            )
            trial = _judged(trial, inquiry, aim, replace(measures, leaving=leaving))
        if aim.percentiles:
            inquiry.begin("simulating")
            trial = aim.percentiles.judged(trial, assembly, aim.classes, link)
        return trial


def _judged(trial: Trial, inquiry: Inquiry, aim: Aim, measures: WorstCosts) -> Trial:
    machine, violations = inquiry.machine, inquiry.violations
    leaving, limits, waits = measures.leaving, aim.max_wait, measures.leaving.worst_wait

    def failed(reason: str, name: str, run: Run) -> Trial:
        events = tuple(_index(machine, event) for event in run.events)
        return replace(
            trial, fit=Fit.FAILS, reason=reason, evidence=Evidence(name, events, run.loop)
        )

    if broken := measures.broken:
        name = broken.property
        return failed(f"violates {name}", name, violations[name].run)
    lasso = violations.get(leaving.property)
    if lasso and limits and _starves_a_limited_job(machine, lasso, limits):
        return failed(f"violates {leaving.property}", leaving.property, lasso.run)
    if measures.overdue and limits:
        return failed(_excess(waits or {}, limits, aim.classes), MAX_WAIT, measures.overdue)
    if waits is None:
        return replace(trial, reason=leaving.reason or "the search did not cover every run")
    if lasso:
        trial = replace(trial, reason=f"violates {leaving.property}")
    if limits is None:
        return replace(trial, fit=Fit.MEASURED)
    if excess := _excess(waits, limits, aim.classes):
        return replace(trial, reason=f"{excess}, but the budget left no time for a witness")
    if absent := sorted(limits.by_class.keys() - waits.keys()):
        unseen = f"no job that the property follows has {aim.classes} {absent[0]}"
        return replace(trial, reason=f"{unseen}, so it was not checked")
    return replace(trial, fit=Fit.MEETS)


def _excess(waits: Any, limits: WaitLimits, classes: str) -> str:
    for job_class, wait in sorted(waits.items()):
        limit = limits.of(job_class)
        if limit is not None and (wait is None or wait > limit):
            return f"{classes} {job_class} waits more than {ticks(limit)}"
    return "" if waits else "a job waits longer than it may"


def _starves_a_limited_job(
    machine: Machine[Any, Any], violation: Violation, limits: WaitLimits
) -> bool:
    """A lasso says more than a long wait does, if its victim has a bound and keeps waiting."""
    run, loop = violation.run, violation.run.loop or 0
    laps = 2 + max([limits.of_all or 0, *limits.by_class.values()])
    unrolled = Run(run.initial, run.events + run.events[loop:] * laps)
    return judge_wait(machine, limits, unrolled, only=violation.victim) is not None


def witness(aim: Aim, options: Options, narrator: Narrator, trial: Trial, link: Link) -> Witness:
    evidence, task = trial.evidence, _task(aim)
    assert evidence is not None
    begin(REPLAYING, task, options, link)
    with assembled(aim, trial.params) as assembly:
        machine, limits = assembly.machine, aim.max_wait if evidence.property == MAX_WAIT else None
        run = Run(machine.initial, tuple(machine.events[i] for i in evidence.events), evidence.loop)
        found = _replayed(machine, evidence.property, run, limits)
        violation = shrink(machine, found, limits)
        # The shrinker may come upon a lasso that starves a job with no bound.
        bounds = aim.max_wait
        if bounds and run.loop is not None:
            is_apt = _starves_a_limited_job(machine, violation, bounds)
            violation = violation if is_apt else found
        tuned = itf.Tuned(aim.values(trial.params), aim.by, limits)
        trace, warnings = write_trace(
            task,
            "tune",
            lambda path: itf.write(path, machine, violation, model=aim.model, tuned=tuned),
            save=False,
        )
        told = narrator.sentence(machine, violation), narrator.story(machine, violation)
        return Witness(trial.params, *told, trace, warnings)


def _replayed(
    machine: Machine[Any, Any], name: str, run: Run, limits: WaitLimits | None
) -> Violation:
    if limits is None:
        return confirm(machine, name, run, "explore", beyond_scope=False)
    if violation := judge_wait(machine, limits, run):
        return violation
    raise InternalFault(f"a long wait does not replay on the Python source: {run}")


def _index(machine: Machine[Any, Any], event: Any) -> int:
    return next(i for i, e in enumerate(machine.events) if type(e) is type(event) and e == event)


def _task(aim: Aim) -> Task:
    return Task(subjects_at(aim.model)[0], ())
