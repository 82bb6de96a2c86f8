"""EEVDF (Stoica and Abdel-Wahab, 1995; Linux 6.6): earliest eligible virtual deadline first."""

from dataclasses import dataclass

NICE_0_LOAD = 2
WEIGHTS = {0: 1, 1: 2}
MAX_LAG = 4


@dataclass
class Entity:
    weight: int
    vruntime: float = 0.0

    @property
    def deadline(self) -> float:
        return self.vruntime + NICE_0_LOAD / self.weight


class EEVDF:
    def __init__(self) -> None:
        self.entities: dict[int, Entity] = {}

    def avg_vruntime(self) -> float:
        load = sum(se.weight for se in self.entities.values())
        if not load:
            return 0.0
        return sum(se.weight * se.vruntime for se in self.entities.values()) / load

    def __call__(self, view):
        alive = {job.id for job in view.jobs}
        self.entities = {jid: se for jid, se in self.entities.items() if jid in alive}
        for job in view.jobs:
            if job.id not in self.entities:
                self.entities[job.id] = Entity(WEIGHTS[job.priority], round(self.avg_vruntime()))

        # Keep the virtual times small, as min_vruntime does.
        base = min((se.vruntime for se in self.entities.values()), default=0.0)
        for se in self.entities.values():
            se.vruntime = min(se.vruntime - base, MAX_LAG)

        now = self.avg_vruntime()

        def key(job):
            se = self.entities[job.id]
            return se.vruntime > now, se.deadline

        run, free = [], view.gpus
        for job in sorted(view.jobs, key=key):
            if job.need <= free:
                free -= job.need
                run.append(job)
                se = self.entities[job.id]
                se.vruntime += job.need * NICE_0_LOAD / se.weight
        return run


policy = EEVDF()
