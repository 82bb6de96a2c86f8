"""Deficit round robin (Shreedhar and Varghese, 1995), with one flow for each tenant."""

from collections import defaultdict, deque
from dataclasses import dataclass, field


@dataclass
class DeficitRoundRobin:
    quantum: int = 2
    deficit: dict[int, int] = field(default_factory=dict)
    active: deque[int] = field(default_factory=deque)

    def __call__(self, view):
        run = [job for job in view.jobs if job.running]
        free = view.gpus - sum(job.need for job in run)
        queues = defaultdict(deque)
        for job in view.jobs:
            if not job.running:
                queues[job.tenant].append(job)

        for tenant in queues:
            if tenant not in self.deficit:
                self.deficit[tenant] = 0
                self.active.append(tenant)

        while self.active:
            tenant = self.active[0]
            queue = queues[tenant]
            if not queue:
                self.active.popleft()
                self.deficit.pop(tenant, None)
                continue
            cost = queue[0].need * queue[0].estimate
            if cost > self.deficit[tenant]:
                self.deficit[tenant] += self.quantum * view.tenants[tenant].weight
                self.active.rotate(-1)
            elif queue[0].need <= free:
                job = queue.popleft()
                self.deficit[tenant] -= cost
                free -= job.need
                run.append(job)
            else:
                break  # the link is busy
        return run


policy = DeficitRoundRobin()
