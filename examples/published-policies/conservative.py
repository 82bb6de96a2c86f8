"""Conservative backfilling (Mu'alem and Feitelson, 2001): every waiting job has a reservation."""

from bisect import bisect_right


class Profile:
    """Free GPUs over time, as a step function."""

    def __init__(self, gpus):
        self.times = [0]
        self.free = [gpus]

    def _split(self, t):
        i = bisect_right(self.times, t) - 1
        if self.times[i] != t:
            i += 1
            self.times.insert(i, t)
            self.free.insert(i, self.free[i - 1])
        return i

    def reserve(self, start, length, gpus):
        lo, hi = self._split(start), self._split(start + length)
        self.free[lo:hi] = [f - gpus for f in self.free[lo:hi]]

    def anchor(self, length, gpus):
        for i, start in enumerate(self.times):
            window = zip(self.times[i:], self.free[i:])
            if all(f >= gpus for t, f in window if t < start + length):
                return start
        raise ValueError(f"no room for {gpus} GPUs")


def conservative(view):
    profile = Profile(view.gpus)
    running, queued = [], []
    for job in view.jobs:
        (running if job.running else queued).append(job)
    for job in running:
        profile.reserve(0, max(job.estimated_remaining, 1), job.need)

    started = []
    for job in queued:
        start = profile.anchor(job.estimate, job.need)
        profile.reserve(start, job.estimate, job.need)
        if start == 0:
            started.append(job)
    return running + started
