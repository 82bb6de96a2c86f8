"""One tick of the GPU machine, run again to see what its two states do not show."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from schedproof.kernel.cpython.failure import as_raised
from schedproof.kernel.cpython.watchdog import Hang, Watchdog
from schedproof.project.external.conformance import Differs
from schedproof.project.suite.services import settings_in
from schedspec import (
    Breach,
    Decision,
    Grant,
    Job,
    Machine,
    Moment,
    OverCapacity,
    Rules,
    State,
    Tick,
    View,
    step,
)
from schedspec.decision import view_of
from schedspec.features.failures import expire
from schedspec.features.leases import covered
from schedspec.features.resources import overdrawn
from schedspec.features.shares import with_share
from schedspec.named import names_in
from schedspec.placement import fits, free_gpus


@dataclass(frozen=True)
class Round:
    number: int
    moment: Moment
    view: View
    """What the policy saw, or would have seen."""
    asked: bool = True
    decided: bool = True
    """False if the policy raised, or its answer made no sense."""
    answered: bool = False
    """No decision was made though the policy returned, so it is the machine that raised."""
    refused: bool = False
    """The decision was not carried out, so `moment` is only what the policy wanted."""
    breach: Breach | None = None

    @property
    def jobs(self) -> tuple[Job, ...]:
        return self.moment.state.jobs

    def own(self, job: Job) -> Job:
        """The record that `job` has in this tick."""
        return self.jobs[self.jobs.index(job)]

    def had(self, job: Job) -> int:
        """The GPUs that `job` had when the policy was asked."""
        return self.view.jobs[self.view.jobs.index(job)].gpus

    @cached_property
    def holding(self) -> list[Job]:
        return self.moment.holding

    @cached_property
    def waiting(self) -> list[Job]:
        return self.moment.waiting

    @cached_property
    def ran(self) -> list[Job]:
        return [job for job in self.holding if job.id in self.moment.working]

    @property
    def stalled(self) -> list[Job]:
        return [job for job in self.holding if job not in self.ran]

    @property
    def started(self) -> list[Job]:
        return [job for job in self.holding if not job.running]

    @property
    def evicted(self) -> list[Job]:
        return self.moment.evicted if self.decided else []

    @property
    def expired(self) -> list[Job]:
        """The jobs whose leases ran out as the tick began."""
        pairs = zip(self.moment.before.jobs, self.view.jobs, strict=True)
        return [old for old, new in pairs if old.running and not new.running]

    @property
    def cut(self) -> list[Job]:
        """The jobs that lost some of their GPUs in that way, and kept the rest."""
        pairs = zip(self.moment.before.jobs, self.view.jobs, strict=True)
        return [new for old, new in pairs if 0 < new.gpus < old.gpus]

    def lacks(self, job: Job, beside: list[Job]) -> str | None:
        """The name of a resource that there is too little of for `job`, beside some others."""
        whole = [other for other in beside if not other.held]
        index = overdrawn(self.view, [*whole, job])
        return None if index < 0 else names_in(self.view.resources)[index]

    @property
    def ended(self) -> list[Job]:
        return [job for job in self.jobs if job not in self.moment.after.jobs]

    @cached_property
    def occupants(self) -> list[Job]:
        """The jobs that have any GPUs."""
        return [job for job in self.jobs if job in self.holding or job.exiting or job.held]

    @property
    def idle(self) -> int:
        if self.view.nodes:
            return sum(free_gpus(self.moment.view, self.occupants))
        return max(self.view.gpus - self.gpus_of(self.occupants), 0)

    def gpus_of(self, jobs: Iterable[Job]) -> int:
        """How many these jobs have between them. Whole nodes may be more than a job needs."""
        asked, leases = set(jobs), self.moment.state.leases
        return sum(
            sum(lease.gpus for lease in leases if lease.job == job.id) or share(job)
            for job in self.occupants
            if job in asked
        )

    @property
    def down(self) -> list[int]:
        return [index for index, node in enumerate(self.view.nodes) if not node.up]

    def others(self, job: Job) -> list[Job]:
        return [other for other in self.occupants if other != job]

    def has_room(self, job: Job, beside: list[Job] | None = None) -> bool:
        """Whether `job` would fit beside the occupants, or only some of them."""
        staying = self.others(job) if beside is None else [self.own(other) for other in beside]
        job = replace(self.own(job), held=0)
        return fits(self.moment.view, job, staying)

    def started_early(self, job: Job) -> list[int]:
        """The nodes whose workers run `job` though its grant is not committed."""
        state = self.moment.state
        pending = [each for each in state.leases if each.job == job.id and not each.committed]
        return [hold.node for hold in state.holds if hold.committed and covered(hold, pending)]

    def lost(self, job: Job) -> int:
        """The ticks of work that a job has to do again."""
        before = next(old for old in self.moment.before.jobs if old == job)
        later = self.view.jobs if job in self.expired else self.moment.after.jobs
        return next((new.remaining - before.remaining for new in later if new == job), 0)


def share(job: Job) -> int:
    """The GPUs of an occupant of a pool, once the decision is made."""
    return job.held or job.need + max(job.extra, 0)


def settings_of(machine: Machine[Any, Any]) -> dict[str, Any]:
    """The policy, rules and watch of the reference `step`. Empty if the machine has another."""
    return settings_in(machine.step)


def round_of(
    machine: Machine[Any, Any], number: int, before: State, after: State | None, dog: Watchdog
) -> Round:
    """`after` is None if the tick raised."""
    settings = settings_of(machine)
    rules: Rules = settings.get("rules", Rules())
    view = view_of(expire(before, rules), rules)
    undecided = Round(number, Moment(before, before, [], [], before, rules), view, decided=False)
    if "policy" not in settings:
        return undecided if after is None else Round(number, _inferred(before, after, rules), view)
    answers: list[Any] = []
    moments: list[Moment] = []

    def policy(*args: Any, **keywords: Any) -> Any:
        answer = settings["policy"](*args, **keywords)
        answers.append(list(answer) if isinstance(answer, Iterator) else answer)
        return answers[0]

    def watch(moment: Moment) -> Any:
        moments.append(moment)
        return settings["watch"](moment) if settings.get("watch") else moment.after

    breach = None
    try:
        dog.call(lambda: step(before, Tick(), policy=policy, rules=rules, watch=watch))
    except OverCapacity:
        if answers and not moments:
            return Round(number, _refused(before, view, answers[0], rules), view, refused=True)
    except Differs as error:
        with suppress(Exception):  # what differs may be no valid decision
            wanted = _refused(before, view, error.decision, rules)
            return Round(number, wanted, view, refused=True, breach=error)
    except (Exception, SystemExit, Hang) as error:
        raised = as_raised(error)
        breach = raised if isinstance(raised, Breach) else None
    if not moments:
        return replace(undecided, answered=bool(answers))
    return Round(number, moments[0], view, asked=bool(answers), breach=breach)


def _inferred(before: State, after: State, rules: Rules) -> Moment:
    now = {job.id: job for job in after.jobs}
    holders = [job.id for job in before.jobs if job.id not in now or now[job.id].running]
    working = [job for job in holders if job not in now or not now[job].stalled]
    jobs = tuple(replace(job, held=now[job.id].held if job.id in now else 0) for job in before.jobs)
    return Moment(before, replace(before, jobs=jobs), holders, working, after, rules)


def _refused(before: State, view: View, answer: Any, rules: Rules) -> Moment:
    """The tick as the policy wanted it, on one pool, since it has no place on the nodes."""
    needs = {job.id: job.need for job in view.jobs}
    shares = dict.fromkeys(needs, 0)
    for item in answer.run if isinstance(answer, Decision) else answer:
        grant = item if isinstance(item, Grant) else Grant(item, needs[item.id])
        shares[grant.job.id] = max(shares[grant.job.id], grant.gpus)
    sized = replace(rules, partial_grants=True)
    jobs = tuple(replace(with_share(job, shares[job.id], sized), exiting=0) for job in view.jobs)
    holders = [job for job in needs if shares[job] >= needs[job]]
    state = replace(before, jobs=jobs, leases=(), holds=())
    return Moment(before, state, holders, holders, state, rules)
