"""A job that loses its GPUs keeps the work that it saved, and no more."""

from schedspec.features.preemption import Preemption
from schedspec.moment import Breach, Moment, Monitor
from schedspec.properties.setting import Setting, require
from schedspec.records import Job


class WrongWorkKept(Breach):
    pass


def saved_work(setting: Setting) -> Monitor:
    """It goes on from its last checkpoint, or from the start if it has none."""
    preemption, every = setting.rules.preemption, setting.rules.checkpoint_every
    require(preemption is not Preemption.RESUME, "evicted jobs lose nothing; set preemption")
    saves = preemption is Preemption.CHECKPOINT

    def is_last_saved(done: int, kept: int) -> bool:
        return kept % every == 0 and 0 <= done - kept < every if saves else kept == 0

    def observe(moment: Moment, memory: None) -> None:
        for job in moment.before.jobs:
            for later in moment.after.jobs:
                if later == job and job.running and not later.running and job.duration > 0:
                    kept = _done(later)
                    is_declared = later.estimated_remaining == max(job.estimate - kept, 0)
                    if not (is_last_saved(_done(job), kept) and is_declared):
                        raise WrongWorkKept("{} does not go on from the work it saved", job.id)

    return Monitor(WrongWorkKept, observe)


def _done(job: Job) -> int:
    return job.duration - job.remaining
