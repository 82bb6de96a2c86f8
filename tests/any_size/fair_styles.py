"""Policies that starve no job, written in the ways in which people write them."""

from schedspec import Job, View


def tutorial(view: View) -> list[Job]:
    run = [job for job in view.jobs if job.running]
    free = view.gpus - sum(job.need for job in run)
    for job in view.jobs:
        if job.running:
            continue
        if job.need <= free:
            run.append(job)
            free -= job.need
        elif job.waited >= 2:
            break
    return run


def _split(view):
    running = [job for job in view.jobs if job.running]
    waiting = [job for job in view.jobs if not job.running]
    return running, waiting, view.gpus - sum(job.need for job in running)


def while_with_index(view):
    run, queue, free = _split(view)
    i = 0
    while i < len(queue):
        job = queue[i]
        if job.need <= free:
            run.append(job)
            free -= job.need
        elif job.waited > 5:
            break
        i += 1
    return run


def while_with_pop(view):
    run, queue, free = _split(view)
    while queue and queue[0].need <= free:
        job = queue.pop(0)
        free -= job.need
        run.append(job)
    return run


def with_a_flag(view):
    free = view.gpus - sum(job.need for job in view.jobs if job.running)
    run, blocked = [], False
    for job in view.jobs:
        if job.running:
            run.append(job)
        elif not blocked and job.need <= free:
            run.append(job)
            free -= job.need
        elif job.age >= 3:
            blocked = True
    return run


def _fits(job, run, gpus):
    return sum(other.need for other in run) + job.need <= gpus


def _is_starving(job):
    return job.waited >= 10


def with_helpers(view):
    run = [job for job in view.jobs if job.running]
    for job in view.jobs:
        if job in run:
            continue
        if _fits(job, run, view.gpus):
            run.append(job)
        elif _is_starving(job):
            return run
    return run


def longest_waiting_first(view):
    run, queue, free = _split(view)
    queue.sort(key=lambda job: job.waited, reverse=True)
    for job in queue:
        if job.need > free:
            break
        run.append(job)
        free -= job.need
    return run


def shortest_first_unless_starving(view):
    run, waiting, free = _split(view)
    starving = [job for job in waiting if job.waited >= 6]
    others = sorted((job for job in waiting if job.waited < 6), key=lambda job: job.estimate)
    for job in starving:
        if job.need > free:
            return run
        run.append(job)
        free -= job.need
    for job in others:
        if job.need <= free:
            run.append(job)
            free -= job.need
    return run


def guards_the_head(view):
    run, waiting, free = _split(view)
    if waiting and waiting[0].waited >= 4 and waiting[0].need > free:
        return run
    for job in waiting:
        if job.need <= free:
            run.append(job)
            free -= job.need
    return run


def by_ids(view):
    chosen = {job.id for job in view.jobs if job.running}
    free = view.gpus - sum(job.need for job in view.jobs if job.running)
    for job in sorted(view.jobs, key=lambda job: job.id):
        if job.running:
            continue
        if job.need > free:
            break
        chosen.add(job.id)
        free -= job.need
    return [job for job in view.jobs if job.id in chosen]


def picks_the_most_urgent(view):
    run, queue, free = _split(view)
    while queue:
        best = max(queue, key=lambda job: 3 * job.priority + job.waited)
        if best.need > free:
            break
        queue.remove(best)
        run.append(best)
        free -= best.need
    return run


def preempts_for_elders(view):
    run, free = [], view.gpus
    for job in view.jobs:
        if job.need <= free:
            run.append(job)
            free -= job.need
    return run


def one_comprehension(view):
    return [
        job
        for job in view.jobs
        if sum(other.need for other in view.jobs if other.id <= job.id) <= view.gpus
    ]


def priority_by_steps(view):
    run, queue, free = _split(view)
    for job in sorted(queue, key=lambda job: (-(job.priority + job.waited // 5), job.id)):
        if job.need <= free:
            run.append(job)
            free -= job.need
        else:
            free = 0
    return run


def patient_for_500(view):
    run, queue, free = _split(view)
    for job in queue:
        if job.need <= free:
            run.append(job)
            free -= job.need
        elif job.waited >= 500:
            break
    return run
