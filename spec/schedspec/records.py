"""What the scheduler knows, and what it tells a policy."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, fields
from typing import Annotated, Any, ClassVar, TypeAlias, TypeVar, get_type_hints

from schedspec.attributes import kept
from schedspec.events import Request
from schedspec.features import admission, eviction, open_ended, preemption, shares
from schedspec.features.kinds import GpuKind
from schedspec.features.nodes import Lease, Node
from schedspec.features.tenants import Tenant
from schedspec.machine import Counter, Serial
from schedspec.named import Named

T = TypeVar("T")
Memory: TypeAlias = Annotated[Any, "memory"]
"""An immutable value that a function keeps between calls. If it starts as None, it stays so."""


@kept
class _Identity:
    __slots__ = ()
    id: Serial


@kept
class _Progress:
    __slots__ = ()
    remaining: int
    estimated_remaining: int
    waited: Counter = 0
    running: bool = False
    age: Counter = 0
    """Ticks since it arrived."""
    stalled: bool = False
    """It held its GPUs in the last tick, but made no progress. That counts as waiting."""


def _equal_by_id(cls: type[T]) -> type[T]:
    """Declares each inherited field again, since `Submit` compares the fields that it shares."""
    cls.__annotations__ = get_type_hints(cls, include_extras=True)
    for base in cls.__bases__:
        for each in fields(base):
            own = field(default=each.default, kw_only=each.kw_only, compare=each.name == "id")
            setattr(cls, each.name, own)
    return cls


@dataclass(frozen=True, slots=True)
@_equal_by_id
class Job(
    open_ended.Kept,
    admission.Kept,
    eviction.Kept,
    preemption.Kept,
    shares.Kept,
    _Progress,
    Request,
    _Identity,
):
    """A job stays the same job as it runs, so two records are equal when their ids are."""

    @property
    def gpus(self) -> int:
        """How many it was granted for the last tick."""
        return self.need + self.extra if self.running else self.held


@dataclass(frozen=True, slots=True)
class Grant:
    """`job` holds `gpus` in the coming tick, and runs only if that is at least its need."""

    job: Job
    gpus: int


@dataclass(frozen=True, slots=True)
class View:
    """What a policy sees: the usable GPUs, the live jobs in arrival order, and the cluster."""

    gpus: int
    jobs: tuple[Job, ...]
    slots: int = 0
    tenants: tuple[Tenant, ...] = ()
    nodes: tuple[Node, ...] = ()
    leases: tuple[Lease, ...] = ()
    resources: ClassVar[Any] = None
    gpu_kinds: ClassVar[tuple[GpuKind, ...]] = ()
    elastic: ClassVar[bool] = False


@dataclass(frozen=True, slots=True)
class MixedView(View):
    """Of a cluster with other resources, kinds of GPU or elastic jobs.

    It is a class of its own, so that a theorem about any `View` need not rule these out.
    """

    resources: Named = None  # type: ignore[misc]
    gpu_kinds: tuple[GpuKind, ...] = ()  # type: ignore[misc]
    elastic: bool = False  # type: ignore[misc]


@dataclass(frozen=True, slots=True)
class Decision:
    """What a policy returns when a list of jobs does not say it all."""

    run: Sequence[Job | Grant]
    memory: Any = None
    """Passed to the next call, if the policy has a parameter `memory`."""
    wake_after: int = 0
    """Where decisions fall only at events: decide again after this many ticks anyway."""
    leases: Sequence[Lease] = ()
    """Where jobs that start are to go. The machine places those that are not named."""


@dataclass(frozen=True, slots=True)
class State:
    gpus: int
    jobs: tuple[Job, ...] = ()
    next_id: Serial = 0
    wake_in: int = 0
    """Ticks until the next decision is due, or -1 if none is until something happens."""
    nodes: tuple[Node, ...] = ()
    leases: tuple[Lease, ...] = ()
    """The scheduler's books."""
    holds: tuple[Lease, ...] = ()
    """What the workers really have on their GPUs. Failures make it differ from the books."""
    crashed: bool = False
    memory: Memory = None
    notes: Memory = None
    """The memory of the monitors. No decision depends on it."""
    calm: int = 0
    """Ticks in a row in which nothing was down, counted up to `Rules.calm`."""


Policy: TypeAlias = Callable[..., Iterable[Job | Grant] | Decision]
