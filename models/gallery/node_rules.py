"""A rule that Slurm's main scheduling loop once had."""

from schedspec import Job, View


def in_order(view: View, *, waits_for_nodes: bool = False) -> list[Job]:
    """A job that does not fit blocks the rest, unless it is wider than the nodes that are up.

    With `waits_for_nodes`, such a job blocks them too.
    """
    run = [job for job in view.jobs if job.running]
    free = view.gpus - sum(job.need for job in run)
    up = sum(node.gpus for node in view.nodes if node.up)
    for job in view.jobs:
        if job.running or (job.need > up and not waits_for_nodes):
            continue
        if job.need > free:
            break
        run.append(job)
        free -= job.need
    return run
