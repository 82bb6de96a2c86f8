"""A state in the names of the YAML, for an operator's own invariants."""

from dataclasses import dataclass

from schedspec.kueue.quota import request
from schedspec.kueue.records import Phase, State, Tree


@dataclass(frozen=True, slots=True)
class Job:
    """A live workload."""

    queue: str
    priority: int
    is_running: bool
    is_evicted: bool
    """It is on its way out, and still holds its quota."""
    is_waiting: bool
    _resources: tuple[str, ...]
    _amounts: tuple[int, ...]

    def request(self, resource: str) -> int:
        """In thousandths for cpu, and in whole units or bytes for the rest."""
        return self._amounts[self._resources.index(resource)]


@dataclass(frozen=True, slots=True)
class Cluster:
    workloads: tuple[Job, ...]
    """Oldest first."""
    _queues: tuple[str, ...]

    def of(self, queue: str) -> list[Job]:
        """A name that no queue has is an error, so that a slip cannot pass for an empty queue."""
        if queue not in self._queues:
            raise ValueError("the cohort has no active queue of that name")
        return [each for each in self.workloads if each.queue == queue]

    def usage(self, queue: str, resource: str) -> int:
        """What its running workloads hold, in all flavors together."""
        return sum(each.request(resource) for each in self.of(queue) if each.is_running)


def cluster_of(
    tree: Tree, queues: tuple[str, ...], resources: tuple[str, ...], state: State
) -> Cluster:
    jobs = [
        Job(
            queues[each.queue],
            each.priority,
            each.phase is Phase.RUNNING,
            each.phase is Phase.EXITING,
            not each.holds,
            resources,
            tuple([request(tree, each, resource) for resource in range(tree.resources)]),
        )
        for each in state.workloads
    ]
    return Cluster(tuple(jobs), queues)
