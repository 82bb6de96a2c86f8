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
    Books,
    Requests,
    Shelves,
    Terms,
    insert_active,
    remove_live,
    request_at,
)
from schedproof.tools.simulate.meters import Meters, advanced, note, sample
from schedproof.tools.simulate.policy_traits import Habits
from schedspec.admission import admit
from schedspec.decision import is_due, view_of
from schedspec.grants import NotLive
from schedspec.progress import able_to_work, elapse, later, wait
from schedspec.records import Decision, Grant, Job, Policy, State, View
from schedspec.rules import Rules
from schedspec.transition import schedule

Loop = Callable[[Terms, Requests, Books, Shelves], int]


def event_loop(
    policy: Policy, rules: Rules, initial: State, habits: Habits, store: Callable[[int, Job], None]
) -> Loop:
    """`store` writes the record at an address."""
    always_due = is_always_due(rules)
    named_jobs_work = always_due and not (habits.makes_jobs or can_hold_back(rules))
    is_watched = habits.reads_clocks or rules.admission is not None

    def caught_up(job: Job, now: int, shelves: Shelves) -> Job:
        lag, shelves.as_of[job.id] = now - shelves.as_of[job.id], now
        return wait(job, False, rules, lag)

    def catch_up(low: int, high: int, now: int, shelves: Shelves) -> None:
        for at, job in enumerate(shelves.live_jobs[low:high]):
            if not is_active(job, rules):
                store(shelves.live[low + at], caught_up(job, now, shelves))

    def activate(
        answer: Any, count: int, now: int, books: Books, shelves: Shelves
    ) -> tuple[int, int]:
        """Gives the new number of active jobs, and the least work that a named job has left."""
        least = FOR_EVER
        for named in answer.run if isinstance(answer, Decision) else answer:
            job = named.job if isinstance(named, Grant) else named
            if not isinstance(job, Job):
                continue
            if not habits.makes_jobs:
                least = min(least, job.remaining)
                if job.running:
                    continue
            if 0 <= job.id < books.progress[SUBMITTED] and shelves.dormant[job.id]:
                at = insert_active(shelves, count, job.id)
                store(shelves.active[at], caught_up(shelves.active_jobs[at], now, shelves))
                count += 1
        return count, least

    def run(terms: Terms, requests: Requests, books: Books, shelves: Shelves) -> int:
        state, meters = replace(initial, gpus=terms.gpus), Meters(0, 0, 0, 0)
        now = submitted = decisions = peak = 0
        timed, spare, standing = 0, terms.timed, 0
        low = high = active = holding = busy = vacant = 0
        fresh, used = shelves.first_address, mark()
        ending = -1
        while ending < 0:
            release(used)
            wake_in = state.wake_in
            while high - low - holding <= terms.backlog:
                if timed < terms.timed and requests.arrival[timed] <= now:
                    source = timed
                    timed += 1
                elif standing < terms.depth and spare < terms.total:
                    source = spare
                    spare += 1
                else:
                    break
                job_id, submitted = submitted, submitted + 1
                books.source[job_id], books.arrival[job_id] = source, now
                if job_id == terms.warm_up:
                    note(books.marks, 0, meters)
                note(books.marks, 1, meters)
                room = mark()
                others = () if rules.admission is None else shelves.live_jobs[low:high]
                before = replace(state, jobs=others, next_id=job_id)
                admitted = admit(before, request_at(requests, source), rules)
                if len(admitted.jobs) == len(others):
                    books.end[job_id] = REJECTED
                    release(room)
                    continue
                if vacant > 0:
                    vacant -= 1
                    address = shelves.vacant[vacant]
                else:
                    address, fresh = fresh, fresh + shelves.record_size
                store(address, admitted.jobs[-1])
                shelves.dormant[job_id] = shelves.live[high] = address
                shelves.as_of[job_id] = now
                high += 1
                standing += source >= terms.timed
                wake_in = admitted.wake_in
                release(room)
            state = replace(state, wake_in=wake_in)
            peak = max(peak, high - low)
            books.progress[NOW], books.progress[SUBMITTED] = now, submitted
            books.progress[DECISIONS] = decisions
            ending = _ending(terms, timed, spare, high - low, holding, now, books.progress[STOP])
            if ending >= 0:
                break

            is_asked, least = always_due or is_due(state, rules), FOR_EVER
            if is_asked:
                decisions += 1
                if is_watched:
                    catch_up(low, high, now, shelves)
                view = view_of(replace(state, jobs=shelves.live_jobs[low:high]), rules)
                answer = _answer(policy, view, state.memory)
                active, least = activate(answer, active, now, books, shelves)
                state = replace(state, jobs=shelves.active_jobs[:active], wake_in=0)
                planned, holders = schedule(state, _giving(answer), rules)
            else:
                state = replace(state, jobs=shelves.active_jobs[:active])
                planned, holders = schedule(state, _giving(()), rules)
            working = able_to_work(planned, holders, rules)
            next_arrival = requests.arrival[timed] if timed < terms.timed else terms.until
            ticks = min(next_arrival, terms.until) - now
            if high > low or state.memory is not None:
                if not named_jobs_work:
                    least = first_end(planned, working)
                quiet = min(least, first_timer(planned, holders, rules, is_asked))
                if quiet == FOR_EVER and timed == terms.timed:
                    ending = STUCK
                    break
                ticks = min(ticks, quiet)
            # Jobs change below, in place. That comes last, since a policy may remember records.
            leaving = tuple(job for job in planned.jobs if may_leave(job, rules, ticks))
            state = elapse(replace(planned, jobs=leaving), holders, working, rules, ticks)
            state = carry(replace(state, jobs=()))

            # Most jobs just go on as they were. The others get their paperwork afterwards.
            changes = []
            for at, old in enumerate(planned.jobs):
                new = later(old, holders, working, rules, ticks)
                is_same = old.running and new.running
                is_same = is_same and not (rules.can_stall and old.stalled != new.stalled)
                if new.remaining <= 0 or not is_same:
                    changes.append((at, old.running, _busy(old, rules)))
                store(shelves.active[at], new)
            live, left, freed = high - low, 0, 0
            for at, was_running, was_busy in changes[::-1]:
                job, address = shelves.active_jobs[at], shelves.active[at]
                holding += job.running - was_running
                busy += _busy(job, rules) - was_busy
                books.preemptions[job.id] += was_running and not job.running
                if job.running and books.start[job.id] == NEVER:
                    books.start[job.id] = now
                if job.remaining <= 0:
                    books.end[job.id], books.waited[job.id] = now + ticks, job.waited
                    left, freed = left + 1, freed + job.need
                    standing -= books.source[job.id] >= terms.timed
                    low, high = remove_live(shelves, low, high, job.id)
                    shelves.vacant[vacant] = address
                    vacant += 1
                elif is_active(job, rules):
                    continue
                else:
                    shelves.dormant[job.id], shelves.as_of[job.id] = address, now + ticks
                active -= 1
                for hole in range(at, active):
                    shelves.active[hole] = shelves.active[hole + 1]
            rates = Meters(1, busy, holding, live - holding)
            holding, busy = holding - left, busy - freed
            sample(books.samples, meters, rates, now + ticks)
            meters = advanced(meters, rates, ticks)
            now += ticks

        catch_up(low, high, now, shelves)
        for job in shelves.live_jobs[low:high]:
            books.waited[job.id] = job.waited
        note(books.marks, 2, meters)
        books.progress[PEAK] = peak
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
    terms: Terms, timed: int, spare: int, live: int, holding: int, now: int, stop: int
) -> int:
    if live - holding > terms.backlog:
        return BACKLOG
    if terms.depth > 0 and (spare == terms.total or 0 < timed == terms.timed):
        return EXHAUSTED
    if live == 0 and timed == terms.timed:
        return DRAINED
    if now >= terms.until:
        return TIME
    return INTERRUPTED if stop else -1
