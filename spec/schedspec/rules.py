"""The settings of the machine. They are constants, so a feature that is off costs nothing."""

from dataclasses import dataclass
from typing import Any

from schedspec.features.admission import Admission
from schedspec.features.kinds import GpuKind
from schedspec.features.leases import Leases
from schedspec.features.preemption import Preemption
from schedspec.features.tenants import Tenant
from schedspec.features.wake_ups import Decisions


@dataclass(frozen=True, kw_only=True)
class Rules:
    preemption: Preemption = Preemption.RESUME
    checkpoint_every: int = 1
    preemption_cost: int = 0
    """Ticks that a preempted job spends on its GPUs before it makes progress again."""
    eviction_delay: int = 0
    """Ticks for which an evicted job keeps its GPUs."""
    pinning: bool = False
    slots: int = 0
    partial_grants: bool = False
    reject_oversized: bool = False
    admission: Admission | None = None
    tenants: tuple[Tenant, ...] = ()
    nodes: tuple[int, ...] = ()
    """The GPUs of each node. With none, the GPUs are one pool."""
    leases: Leases | None = None
    decisions: Decisions = Decisions.TICKS
    poll: int = 0
    """Between events, a policy that names no wake-up is asked this often. 0 is never."""
    resources: Any = None
    """What the cluster has besides GPUs, as in `Resources(cpu=16, memory=64)`."""
    gpu_kinds: tuple[GpuKind, ...] = ()
    speedups: tuple[int, ...] = ()
    """The work that a job does in a tick on 1, 2, 3 and more GPUs. The last stands for the rest."""
    unit: str = "GPU"
    """What scopes and stories call the thing that jobs need."""
    elastic: bool = False
    growth: bool = False
    open_ended: bool = False
    """These three, like `pinning`, are switched on by a scope that has such jobs."""
    calm: int = 0
    """From the scope, where failures recur."""

    @property
    def has_nodes(self) -> bool:
        return len(self.nodes) > 0

    @property
    def rejects(self) -> bool:
        return self.reject_oversized or self.admission is not None

    @property
    def can_stall(self) -> bool:
        return self.slots > 0 or self.preemption_cost > 0 or self.leases is not None

    @property
    def keeps_work(self) -> bool:
        return self.preemption is Preemption.RESUME

    @property
    def nominates(self) -> bool:
        """Whether a job that is chosen may find no room."""
        return self.eviction_delay > 0 or self.has_nodes

    @property
    def resizes(self) -> bool:
        """Whether a job may hold something other than all of one fixed need, or nothing."""
        return self.partial_grants or self.elastic or self.growth

    @property
    def reshapes(self) -> bool:
        """Whether a job's leases may change while it keeps GPUs."""
        return self.has_nodes and (self.resizes or len(self.gpu_kinds) > 0)

    @property
    def has_speeds(self) -> bool:
        return self.elastic or len(self.speedups) > 0 or len(self.gpu_kinds) > 0


PLAIN = Rules()
