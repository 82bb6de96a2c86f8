"""The contract of `pinned_priority`, and that of `with_inheritance`, on which it rests.

The *head* is the most urgent job. If it is not chosen, then pinned jobs block it, and one of those
inherits the place after it. So the first job that is chosen is the head, or is pinned.
"""

from schedproof.proofs import Loop, theorem
from schedspec import Job, View
from schedspec.inheritance import _awaited, with_inheritance
from schedspec.placement import free_gpus, place
from schedspec.policies import pinned_priority


def pinned_gpus(view: View) -> int:
    return sum(job.need for job in view.jobs if job.running and job.pinned)


def is_blocked(view: View, job: Job) -> bool:
    return job.need <= view.gpus < job.need + pinned_gpus(view)


def starts_with(jobs: list[Job], job: Job) -> bool:
    return len(jobs) >= 1 and jobs[0] == job and jobs[0].priority == job.priority


def is_led(order: list[Job], run: list[Job], ranked: list[Job]) -> bool:
    has_heir = len(ranked) >= 2 and ranked[1] in run and ranked[1].pinned
    return starts_with(ranked, order[0]) and (order[0] in run or has_heir)


# `with_inheritance`: premises and conclusions.


def one_pool(view: View) -> bool:
    whole = all(1 <= job.need <= view.gpus and job.held == 0 for job in view.jobs)
    return len(view.nodes) == 0 and whole


def order_is_of_live_jobs(view: View, order: list[Job]) -> bool:
    return all(job in view.jobs for job in order)


def pins_hold(view: View, run: list[Job]) -> bool:
    return all(job in run for job in view.jobs if job.running and job.pinned)


def head_runs_or_is_blocked(view: View, order: list[Job], run: list[Job]) -> bool:
    return len(order) == 0 or order[0] in run or is_blocked(view, order[0])


def only_live_jobs(view: View, result: list[Job]) -> bool:
    return all(job in view.jobs for job in result)


def the_chosen_are_ranked(order: list[Job], run: list[Job], result: list[Job]) -> bool:
    return all(any(x == job and x in run for x in result) for job in order if job in run)


def head_or_heir_leads(order: list[Job], run: list[Job], result: list[Job]) -> bool:
    chosen = [job for job in result if job in run]
    if len(order) == 0:
        return len(chosen) == 0
    return len(chosen) > 0 and (chosen[0].pinned or chosen[0].priority == order[0].priority)


# Its loop over the order, and its loop over a chain of heirs, which has a job and then pinned ones.

RANKING = [
    lambda visited, run, ranked: the_chosen_are_ranked(visited, run, ranked),
    lambda view, ranked: only_live_jobs(view, ranked),
    lambda order, run, ranked, lap: len(ranked) == 0 if lap == 0 else is_led(order, run, ranked),
]


def chain_starts_with_the_job(job: Job, chain: list[Job], lap: int) -> bool:
    return lap > 0 or (len(chain) == 1 and starts_with(chain, job) and chain[0].need == job.need)


def heirs_are_pinned(view: View, run: list[Job], chain: list[Job], lap: int) -> bool:
    return lap == 0 or (len(chain) <= len(view.jobs) and all(x in run and x.pinned for x in chain))


def job_is_ranked(
    job: Job, run: list[Job], ranked: list[Job], entry_ranked: list[Job], lap: int
) -> bool:
    return (
        len(ranked) == len(entry_ranked) if lap == 0 else the_chosen_are_ranked([job], run, ranked)
    )


def heir_is_next(
    order: list[Job],
    run: list[Job],
    ranked: list[Job],
    entry_ranked: list[Job],
    chain: list[Job],
    lap: int,
) -> bool:
    if len(entry_ranked) > 0 or lap == 0 or is_led(order, run, ranked):
        return True
    is_alone = len(ranked) == 1 and starts_with(ranked, order[0])
    return is_alone and len(chain) > 0 and chain[0] != order[0]


CHAIN = [
    lambda view, chain: only_live_jobs(view, chain),
    lambda view, ranked: only_live_jobs(view, ranked),
    chain_starts_with_the_job,
    heirs_are_pinned,
    job_is_ranked,
    heir_is_next,
]

# The loop in `_awaited`.


def few_are_awaited(view: View, awaited: list[Job], entry_staying: list[Job], lap: int) -> bool:
    return len(awaited) <= lap and len(entry_staying) <= len(view.jobs)


def pins_stay_at_first(view: View, waiter: Job, staying: list[Job], lap: int) -> bool:
    return lap > 0 or sum(x.held or x.need for x in staying if x != waiter) >= pinned_gpus(view)


def a_blocked_head_awaits_one(
    view: View, waiter: Job, ahead: list[Job], awaited: list[Job], lap: int
) -> bool:
    return lap == 0 or len(awaited) > 0 or len(ahead) > 1 or not is_blocked(view, waiter)


AWAITING = [
    few_are_awaited,
    lambda waiter, run, awaited: all(x in run and x.pinned and x != waiter for x in awaited),
    lambda waiter, ahead, entry_staying: waiter in ahead and waiter not in entry_staying,
    lambda view, waiter, entry_staying: not is_blocked(view, waiter) or len(entry_staying) > 0,
    pins_stay_at_first,
    a_blocked_head_awaits_one,
]

WITH_INHERITANCE = theorem(
    "inheritance-puts-an-heir-next",
    about=with_inheritance,
    given=[one_pool, order_is_of_live_jobs, pins_hold, head_runs_or_is_blocked],
    then=[only_live_jobs, the_chosen_are_ranked, head_or_heir_leads],
    lemmas=[lambda view: pinned_gpus(view) <= 0 or any(x.running and x.pinned for x in view.jobs)],
    loops=[
        Loop(with_inheritance, 1, invariants=RANKING),
        Loop(
            with_inheritance,
            2,
            invariants=CHAIN,
            ranking=lambda view, chain, lap: len(view.jobs) + 1 if lap == 0 else len(chain),
        ),
        Loop(_awaited, invariants=AWAITING),
        # These loops are for nodes, so nothing need be inferred about them.
        *(
            Loop(*each, invariants=[lambda: True])
            for each in ((place, 1), (place, 2), (free_gpus, 1))
        ),
    ],
    witness={"view": View(1, ()), "order": [], "run": []},
)

# `pinned_priority`: premises and conclusions.


def ids_rise(view: View) -> bool:
    jobs = list(enumerate(view.jobs))
    return all(a.id < b.id for i, a in jobs for k, b in jobs if i < k)


def pinned_jobs_fit(view: View) -> bool:
    return pinned_gpus(view) <= view.gpus


def pinned_jobs_stay(view: View, result: list[Job]) -> bool:
    return pins_hold(view, result)


def the_chosen_fit(view: View, result: list[Job]) -> bool:
    return sum(job.need for job in view.jobs if job in result) <= view.gpus


def some_job_is_chosen(view: View, result: list[Job]) -> bool:
    return len(view.jobs) == 0 or len(result) > 0


def first_is_pinned_or_most_urgent(view: View, result: list[Job]) -> bool:
    """The first job has first pick of the host slots."""
    if len(result) == 0 or result[0].pinned:
        return True
    return all(result[0].priority >= job.priority for job in view.jobs)


# Its loop.


def run_fits(view: View, run: list[Job], lap: int) -> bool:
    used = sum(job.need for job in run)
    return used <= view.gpus and (lap > 0 or used == pinned_gpus(view))


def head_comes_first(order: list[Job], run: list[Job], ahead: list[Job], lap: int) -> bool:
    if lap > 0 or len(order) == 0 or order[0] in run:
        return True
    return len(ahead) > 0 and ahead[0] == order[0] and ahead[0].need == order[0].need


CHOOSING = [
    run_fits,
    lambda is_passing, lap: lap > 0 or not is_passing,
    head_comes_first,
    lambda view, order, run, lap: lap == 0 or head_runs_or_is_blocked(view, order, run),
    pins_hold,
    lambda view, order: all(order[0].priority >= job.priority for job in view.jobs),
]

PINNED_PRIORITY = theorem(
    "pinned-priority-serves-the-head",
    about=pinned_priority,
    given=[one_pool, ids_rise, pinned_jobs_fit],
    then=[
        only_live_jobs,
        pinned_jobs_stay,
        the_chosen_fit,
        some_job_is_chosen,
        first_is_pinned_or_most_urgent,
    ],
    uses=[WITH_INHERITANCE],
    loops=[Loop(pinned_priority, invariants=CHOOSING)],
    witness={"view": View(1, ())},
)
