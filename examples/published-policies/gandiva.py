"""Gandiva (OSDI '18): suspend and resume over-subscribed jobs, round robin, in fixed slices."""

from collections import deque


class Gandiva:
    def __init__(self, time_slice=2):
        self.time_slice = time_slice
        self.rotation = deque()
        self.elapsed = 0

    def __call__(self, view):
        live = {job.id: job for job in view.jobs}
        self.rotation = deque(jid for jid in self.rotation if jid in live)
        self.rotation.extend(jid for jid in live if jid not in self.rotation)

        oversubscribed = sum(job.need for job in view.jobs) > view.gpus
        if not oversubscribed:
            self.elapsed = 0
            return list(view.jobs)

        if self.elapsed >= self.time_slice:
            # The slice is over: whoever ran goes to the back.
            for jid in [jid for jid in self.rotation if live[jid].running]:
                self.rotation.remove(jid)
                self.rotation.append(jid)
            self.elapsed = 0
        self.elapsed += 1

        free, run = view.gpus, []
        for job in map(live.get, self.rotation):
            if job.need <= free:
                run.append(job)
                free -= job.need
        return run


policy = Gandiva()
