"""Continuous batching, as in vLLM. A need is in tokens, which are stored in whole blocks."""

from schedspec import Job, View


def continuous_batching(view: View, *, block_size: int = 2) -> list[Job]:
    """The newest requests give way when the cache is full. No request starts in such a step."""

    def fit(jobs: list[Job]) -> bool:
        return sum(-(-job.need // block_size) for job in jobs) <= view.gpus // block_size

    run = [job for job in view.jobs if job.running]
    if not fit(run):
        while not fit(run):
            run.pop()
        return run
    for job in view.jobs:
        if not job.running:
            if not fit([*run, job]):
                break
            run.append(job)
    return run
