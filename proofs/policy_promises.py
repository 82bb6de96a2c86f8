"""What each built-in policy promises about a single decision.

The properties of a model allow any order of service that starves nobody. These theorems pin down
the order that gives each policy its name.
"""

from collections.abc import Callable
from dataclasses import dataclass

from _packing import free_is_what_is_left, no_job_is_passed, skipped_for_betters

from schedproof.proofs import Loop, main, theorem
from schedspec import Job, Policy, View, policies
from schedspec.policies._packing import until_blocked, whatever_fits
from schedspec.policies.size_based import _fill


@dataclass(frozen=True)
class Ask:
    """A live job, with only what the policies read."""

    need: int
    remaining: int
    priority: int
    running: bool


def decision_of(policy: Policy) -> Callable[[int, list[Ask]], list[bool]]:
    def runs(gpus: int, jobs: list[Ask]) -> list[bool]:
        live = tuple(
            Job(
                id=arrival,
                need=job.need,
                duration=job.remaining,
                remaining=job.remaining,
                estimate=job.remaining,
                estimated_remaining=job.remaining,
                priority=job.priority,
                running=job.running,
            )
            for arrival, job in enumerate(jobs)
        )
        chosen = [job.id for job in policy(View(gpus, live))]
        return [job.id in chosen for job in live]

    return runs


# Premises.


def jobs_that_fit(gpus: int, jobs: list[Ask]) -> bool:
    return gpus >= 1 and all(1 <= job.need <= gpus and job.remaining >= 1 for job in jobs)


def running_jobs_fit(gpus: int, jobs: list[Ask]) -> bool:
    return sum(job.need for job in jobs if job.running) <= gpus


def needs_divide(gpus: int, jobs: list[Ask]) -> bool:
    """Each need divides the pool and every larger need, as powers of two do."""
    in_each_other = all(b.need % a.need == 0 for a in jobs for b in jobs if a.need <= b.need)
    return in_each_other and all(gpus % job.need == 0 for job in jobs)


# Conclusions.


def used(jobs: list[Ask], result: list[bool]) -> int:
    return sum(job.need for job, runs in zip(jobs, result, strict=True) if runs)


def never_preempts(jobs: list[Ask], result: list[bool]) -> bool:
    """A running job runs on."""
    return all(result[i] for i in range(len(jobs)) if jobs[i].running)


def work_conserving(gpus: int, jobs: list[Ask], result: list[bool]) -> bool:
    """No waiting job would fit in the idle GPUs."""
    idle = gpus - used(jobs, result)
    return all(result[i] or jobs[i].need > idle for i in range(len(jobs)))


def fills_the_pool(gpus: int, jobs: list[Ask], result: list[bool]) -> bool:
    """Every GPU is used whenever the jobs need at least the pool."""
    return used(jobs, result) == min(gpus, sum(job.need for job in jobs))


def most_urgent_starts_first(jobs: list[Ask], result: list[bool]) -> bool:
    """No job starts while a more urgent one waits."""
    everyone = range(len(jobs))
    return all(
        result[k] or jobs[k].priority <= jobs[i].priority
        for i in everyone
        if result[i] and not jobs[i].running
        for k in everyone
    )


def shortest_go_first(gpus: int, jobs: list[Ask], result: list[bool]) -> bool:
    """No waiting job would fit if all jobs with more work left were evicted."""
    everyone = range(len(jobs))
    return all(
        result[i]
        or jobs[i].need
        + sum(
            jobs[k].need for k in everyone if result[k] and jobs[k].remaining <= jobs[i].remaining
        )
        > gpus
        for i in everyone
    )


def keeps_to_prefix(rank: Callable[[Ask], int]) -> Callable[[int, list[Ask], list[bool]], bool]:
    def only_the_prefix_runs(gpus: int, jobs: list[Ask], result: list[bool]) -> bool:
        """A job runs only if the jobs that come before it need less than the pool."""
        order = [(rank(job), arrival) for arrival, job in enumerate(jobs)]
        return all(
            sum(jobs[k].need for k in range(len(jobs)) if order[k] < order[i]) < gpus
            for i in range(len(jobs))
            if result[i]
        )

    return only_the_prefix_runs


# Invariants of the loop in `whatever_fits`.


def the_skipped_do_not_fit(free: int, visited: list[Job], taken: list[Job]) -> bool:
    return all(job in taken or job.need > free for job in visited)


def the_rest_divide_what_is_free(free: int, ahead: list[Job]) -> bool:
    return all(free % job.need == 0 for job in ahead)


def skips_only_when_full(free: int, visited: list[Job], taken: list[Job]) -> bool:
    return free == 0 or no_job_is_passed(visited, taken)


# Invariants of the loop in `_fill`.


def prefix_is_all_so_far(visited: list[Job], prefix: list[Job], demand: int) -> bool:
    return no_job_is_passed(visited, prefix) and demand == sum(job.need for job in prefix)


def prefix_is_short(rank: Callable[[Job], int]) -> Callable[[int, list[Job], list[Job]], bool]:
    def each_came_before_the_pool_was_full(gpus: int, queue: list[Job], prefix: list[Job]) -> bool:
        return all(
            sum(x.need for x in queue if (rank(x), x.id) < (rank(job), job.id)) < gpus
            for job in prefix
        )

    return each_came_before_the_pool_was_full


for name, policy, rank in (
    ("duration", policies.server_filling_duration, lambda job: job.remaining),
    ("srpt", policies.server_filling_srpt, lambda job: job.remaining * job.need),
):
    theorem(
        f"server-filling-{name}-keeps-order",
        about=decision_of(policy),
        given=[jobs_that_fit],
        then=[keeps_to_prefix(rank)],
        loops=[Loop(_fill, invariants=[prefix_is_all_so_far, prefix_is_short(rank)])],
    )
theorem(
    "greedy-srpt-serves-the-shortest",
    about=decision_of(policies.greedy_srpt),
    given=[jobs_that_fit],
    then=[shortest_go_first],
    loops=[
        Loop(
            whatever_fits,
            invariants=[free_is_what_is_left, skipped_for_betters(lambda job: -job.remaining)],
        )
    ],
)
theorem(
    "first-fit-leaves-no-room",
    about=decision_of(policies.first_fit),
    given=[jobs_that_fit, running_jobs_fit],
    then=[never_preempts, work_conserving],
    loops=[Loop(whatever_fits, invariants=[free_is_what_is_left, the_skipped_do_not_fit])],
)
theorem(
    "strict-priority-keeps-order",
    about=decision_of(policies.strict_priority),
    given=[jobs_that_fit, running_jobs_fit],
    then=[never_preempts, most_urgent_starts_first],
    loops=[Loop(until_blocked, invariants=[no_job_is_passed])],
)

# Widest first, each need divides what is free. So a job that does not fit finds nothing free.
theorem(
    "server-filling-fills",
    about=decision_of(policies.server_filling),
    given=[jobs_that_fit, needs_divide],
    then=[fills_the_pool],
    loops=[
        Loop(
            whatever_fits,
            invariants=[free_is_what_is_left, the_rest_divide_what_is_free, skips_only_when_full],
        ),
    ],
    witness={"gpus": 8, "jobs": [Ask(need, 1, 0, False) for need in (1, 2, 4, 4, 8)]},
    claim="server-filling-fills",
)
theorem(
    "server-filling-any-need",
    about=decision_of(policies.server_filling),
    given=[jobs_that_fit],
    then=[fills_the_pool],
    expect="violated",
    claim="server-filling-any-need",
)

if __name__ == "__main__":
    main()
