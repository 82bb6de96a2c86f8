"""A job that loses its GPUs keeps the work that it saved, and no more."""

from schedspec.features.open_ended import is_open_ended, whole_work
from schedspec.features.preemption import Preemption
from schedspec.moment import Breach, Moment, Monitor
from schedspec.properties.setting import Setting, require


class WrongWorkKept(Breach):
    pass


def saved_work(setting: Setting) -> Monitor:
    """It goes on from its last checkpoint, or from the start if it has none."""
    preemption, every = setting.rules.preemption, setting.rules.checkpoint_every
    require(preemption is not Preemption.RESUME, "evicted jobs lose nothing; set preemption")
    rules = setting.rules
    is_counted = rules.admission or not all(map(is_open_ended, setting.requests))
    require(is_counted, "the work of jobs of unknown length is counted only under admission")
    saves = preemption is Preemption.CHECKPOINT

    def is_last_saved(done: int, kept: int) -> bool:
        return kept % every == 0 and 0 <= done - kept < every if saves else kept == 0

    def observe(moment: Moment, memory: None) -> None:
        for job in moment.before.jobs:
            work = whole_work(job, rules)
            for later in moment.after.jobs:
                if later == job and job.running and not later.running and work > 0:
                    kept = whole_work(later, rules) - later.remaining
                    is_declared = later.estimated_remaining == max(job.estimate - kept, 0)
                    if not (is_last_saved(work - job.remaining, kept) and is_declared):
                        raise WrongWorkKept("{} does not go on from the work it saved", job.id)

    return Monitor(WrongWorkKept, observe)
