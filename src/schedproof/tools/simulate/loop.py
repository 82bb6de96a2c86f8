"""From event to event. This one source is compiled and trusted, or else runs in CPython.

The rules are the machine's own `admit`, `schedule` and `elapse`. But these are shown only the
*active* jobs: those that have GPUs, and those that the policy names. All that the machine would do
to a *dormant* job is `wait`, which is put off until somebody looks. The policy sees every job.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from schedproof.kernel.python.intrinsics import carry, mark, release
from schedproof.tools.simulate.horizon import (
    FOR_EVER,
    can_hold_back,
    first_end,
    first_timer,
    is_active,
    is_always_due,
    may_leave,
)
from schedproof.tools.simulate.loop_memory import (
    BACKLOG,
    DECISIONS,
    DRAINED,
    EXHAUSTED,
    INTERRUPTED,
    NEVER,
    NOW,
    PEAK,
    REJECTED,
    STOP,
    STUCK,
    SUBMITTED,
    TIME,
    JobLists,
    ResultArrays,
    RunLimits,
    insert_active,
    remove_live,
)
from schedproof.tools.simulate.meters import Meters, advanced, note, sample
from schedproof.tools.simulate.policy_traits import Traits
from schedproof.tools.simulate.requests import RequestAt, Requests
from schedspec.arrival import admit
from schedspec.decision import view_of
from schedspec.features.wake_ups import is_due
from schedspec.grants import NotLive
from schedspec.progress import able_to_work, elapse, later, wait
from schedspec.records import Decision, Grant, Job, Policy, State, View
from schedspec.rules import Rules
from schedspec.transition import schedule

Loop = Callable[[RunLimits, Requests, ResultArrays, JobLists], int]


def event_loop(
    policy: Policy,
    rules: Rules,
    initial: State,
    traits: Traits,
    request_at: RequestAt,
    store: Callable[[int, Job], None],
) -> Loop:
    """`store` writes the record at an address."""
    always_due = is_always_due(rules)
    named_jobs_work = always_due and not (traits.makes_jobs or can_hold_back(rules))
    is_watched = traits.reads_clocks or rules.admission is not None

    def caught_up(job: Job, now: int, lists: JobLists) -> Job:
        lag, lists.as_of[job.id] = now - lists.as_of[job.id], now
        return wait(job, False, rules, lag)

    def catch_up(low: int, high: int, now: int, lists: JobLists) -> None:
        for at, job in enumerate(lists.live_jobs[low:high]):
            if not is_active(job, rules):
                store(lists.live[low + at], caught_up(job, now, lists))

    def activate(
        answer: Any, count: int, now: int, results: ResultArrays, lists: JobLists
    ) -> tuple[int, int]:
        """Gives the new number of active jobs, and the least work that a named job has left."""
        least = FOR_EVER
        for named in answer.run if isinstance(answer, Decision) else answer:
            job = named.job if isinstance(named, Grant) else named
            if not isinstance(job, Job):
                continue
            if not traits.makes_jobs:
                least = min(least, job.remaining)
                if job.running:
                    continue
            if 0 <= job.id < results.progress[SUBMITTED] and lists.dormant[job.id]:
                at = insert_active(lists, count, job.id)
                store(lists.active[at], caught_up(lists.active_jobs[at], now, lists))
                count += 1
        return count, least

    def run(limits: RunLimits, requests: Requests, results: ResultArrays, lists: JobLists) -> int:
        state, meters = replace(initial, gpus=limits.gpus), Meters(0, 0, 0, 0)
        now = submitted = decisions = peak = 0
        timed, spare, standing = 0, limits.timed, 0
        low = high = active = holding = busy = in_use = vacant = 0
        fresh, used = lists.first_address, mark()
        ending = -1
        while ending < 0:
            release(used)
            wake_in = state.wake_in
            while high - low - holding <= limits.backlog:
                if timed < limits.timed and requests.arrival[timed] <= now:
                    source = timed
                    timed += 1
                elif standing < limits.depth and spare < limits.total:
                    source = spare
                    spare += 1
                else:
                    break
                job_id, submitted = submitted, submitted + 1
                results.source[job_id], results.arrival[job_id] = source, now
                if job_id == limits.warm_up:
                    note(results.marks, 0, meters)
                note(results.marks, 1, meters)
                room = mark()
                others = () if rules.admission is None else lists.live_jobs[low:high]
                before = replace(state, jobs=others, next_id=job_id)
                admitted = admit(before, request_at(requests, source), rules)
                if len(admitted.jobs) == len(others):
                    results.end[job_id] = REJECTED
                    release(room)
                    continue
                if vacant > 0:
                    vacant -= 1
                    address = lists.vacant[vacant]
                else:
                    address, fresh = fresh, fresh + lists.record_size
                store(address, admitted.jobs[-1])
                lists.dormant[job_id] = lists.live[high] = address
                lists.as_of[job_id] = now
                high += 1
                standing += source >= limits.timed
                wake_in = admitted.wake_in
                release(room)
            state = replace(state, wake_in=wake_in)
            peak = max(peak, high - low)
            results.progress[NOW], results.progress[SUBMITTED] = now, submitted
            results.progress[DECISIONS] = decisions
            ending = _ending(limits, timed, spare, high - low, holding, now, results.progress[STOP])
            if ending >= 0:
                break

            is_asked, least = always_due or is_due(state, rules), FOR_EVER
            if is_asked:
                decisions += 1
                if is_watched:
                    catch_up(low, high, now, lists)
                view = view_of(replace(state, jobs=lists.live_jobs[low:high]), rules)
                answer = _answer(policy, view, state.memory)
                active, least = activate(answer, active, now, results, lists)
                state = replace(state, jobs=lists.active_jobs[:active], wake_in=0)
                planned, holders = schedule(state, _giving(answer), rules)
            else:
                state = replace(state, jobs=lists.active_jobs[:active])
                planned, holders = schedule(state, _giving(()), rules)
            working = able_to_work(planned, holders, rules)
            next_arrival = requests.arrival[timed] if timed < limits.timed else limits.until
            ticks = min(next_arrival, limits.until) - now
            if high > low or state.memory is not None:
                if not named_jobs_work:
                    least = first_end(planned, working, rules)
                quiet = min(least, first_timer(planned, holders, rules, is_asked))
                if quiet == FOR_EVER and timed == limits.timed:
                    ending = STUCK
                    break
                ticks = min(ticks, quiet)
            if rules.elastic or rules.growth:
                in_use = sum(job.need + job.extra for job in planned.jobs if job.id in working)
            # Jobs change below, in place. That comes last, since a policy may remember records.
            leaving = tuple(job for job in planned.jobs if may_leave(job, rules, ticks))
            state = elapse(replace(planned, jobs=leaving), holders, working, rules, ticks)
            state = carry(replace(state, jobs=()))

            # Most jobs just go on as they were. The others get their paperwork afterwards.
            changes = []
            for at, old in enumerate(planned.jobs):
                new = later(planned, old, holders, working, rules, ticks)
                is_same = old.running and new.running
                is_same = is_same and not (rules.can_stall and old.stalled != new.stalled)
                if new.remaining <= 0 or not is_same:
                    changes.append((at, old.running, _busy(old, rules)))
                store(lists.active[at], new)
            live, left, freed = high - low, 0, 0
            for at, was_running, was_busy in changes[::-1]:
                job, address = lists.active_jobs[at], lists.active[at]
                holding += job.running - was_running
                busy += _busy(job, rules) - was_busy
                results.preemptions[job.id] += was_running and not job.running
                if job.running and results.start[job.id] == NEVER:
                    results.start[job.id] = now
                if job.remaining <= 0:
                    results.end[job.id], results.waited[job.id] = now + ticks, job.waited
                    left, freed = left + 1, freed + job.need
                    standing -= results.source[job.id] >= limits.timed
                    low, high = remove_live(lists, low, high, job.id)
                    lists.vacant[vacant] = address
                    vacant += 1
                elif is_active(job, rules):
                    continue
                else:
                    lists.dormant[job.id], lists.as_of[job.id] = address, now + ticks
                active -= 1
                for hole in range(at, active):
                    lists.active[hole] = lists.active[hole + 1]
            rates = Meters(
                1, in_use if rules.elastic or rules.growth else busy, holding, live - holding
            )
            holding, busy = holding - left, busy - freed
            sample(results.samples, meters, rates, now + ticks)
            meters = advanced(meters, rates, ticks)
            now += ticks

        catch_up(low, high, now, lists)
        for job in lists.live_jobs[low:high]:
            results.waited[job.id] = job.waited
        note(results.marks, 2, meters)
        results.progress[PEAK] = peak
        return ending

    return run


def _busy(job: Job, rules: Rules) -> int:
    return job.need if job.running and not (rules.can_stall and job.stalled) else 0


def _answer(policy: Policy, view: View, memory: Any) -> Any:
    """It is read twice, so a generator becomes a list. The machine refuses what is no answer."""
    answer = policy(view) if memory is None else policy(view, memory=memory)
    if isinstance(answer, Decision):
        return replace(answer, run=_listed(answer.run))
    return _listed(answer)


def _listed(run: Any) -> Any:
    if run is None or isinstance(run, Job):
        raise NotLive(f"the policy returned {run!r}, not a list of jobs")
    return list(run)


def _giving(answer: Any) -> Policy:
    return lambda view, memory=None: answer


def _ending(
    limits: RunLimits, timed: int, spare: int, live: int, holding: int, now: int, stop: int
) -> int:
    if live - holding > limits.backlog:
        return BACKLOG
    if limits.depth > 0 and (spare == limits.total or 0 < timed == limits.timed):
        return EXHAUSTED
    if live == 0 and timed == limits.timed:
        return DRAINED
    if now >= limits.until:
        return TIME
    return INTERRUPTED if stop else -1
