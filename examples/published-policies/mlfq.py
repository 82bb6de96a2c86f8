"""A multi-level feedback queue, by the five rules of Operating Systems: Three Easy Pieces."""

import itertools
from collections import deque


class MLFQ:
    QUANTA = (1, 2, 4)
    BOOST_PERIOD = 6

    def __init__(self):
        self.queues = [deque() for _ in self.QUANTA]
        self.used = {}
        self.clock = 0

    def _sync(self, jobs):
        for queue in self.queues:
            for jid in list(queue):
                if jid not in jobs:
                    queue.remove(jid)
                    del self.used[jid]
        for jid in jobs:
            if jid not in self.used:
                self.queues[0].append(jid)
                self.used[jid] = 0

    def _boost(self):
        top, *lower = self.queues
        for queue in lower:
            top.extend(queue)
            queue.clear()
        self.used = dict.fromkeys(self.used, 0)

    def _charge(self, jid, level):
        self.used[jid] += 1
        if self.used[jid] >= self.QUANTA[level]:
            self.queues[level].remove(jid)
            self.queues[min(level + 1, len(self.queues) - 1)].append(jid)
            self.used[jid] = 0

    def __call__(self, view):
        jobs = {job.id: job for job in view.jobs}
        self._sync(jobs)
        self.clock = (self.clock + 1) % self.BOOST_PERIOD
        if self.clock == 0:
            self._boost()

        free = view.gpus
        picked = []
        for level, jid in itertools.chain.from_iterable(
            ((level, jid) for jid in queue) for level, queue in enumerate(self.queues)
        ):
            if jobs[jid].need <= free:
                free -= jobs[jid].need
                picked.append((jid, level))
        for jid, level in picked:
            self._charge(jid, level)
        return [jobs[jid] for jid, _ in picked]


policy = MLFQ()
