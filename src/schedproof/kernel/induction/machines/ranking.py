"""A ranking for `EveryJobLeaves`, as data, and why it shows that no job waits for ever.

Q is the most jobs that are ever live at once, D the most work with which one arrives, and G the
pool. A job is *overdue* once each of its `clocks` has reached T, the `patience`. Another job is
*behind* it if that one comes later in the list and in identity, and is T or more lower on each
clock.

`queue_laws.py` shows these of every step from a reachable state:

1. No job is live at the start. Identities differ, and every live job has some work left.
2. A tick adds no job. A job arrives waiting, with its clocks at 0, and later in the list and in
   identity than all that stay. Those keep their order.
3. Only a tick changes a job's clocks, its work or whether it waits. If the job waits, its clocks
   rise by 1 and its work stays. Otherwise its work falls, and each clock rises by 0 or 1.
4. While a job is live, a tick lowers the total work. Only two kinds of `Service` need this.

So a job has at most D ticks in which it does not wait, and is overdue for good after T in which it
does. Its later waits come in *stretches*, each of which ends with a tick of work. There are at most
D of them, and one if an overdue job is never `interrupted`. `leaving.py` shows one kind of
`Service`, and each kind limits the length of a stretch. That gives W, the most that the job waits,
and after W + D ticks it has left.

Where that is shown `only_first`, of the first job in the list, W bounds the waits of a job while it
is first. By 2 at most Q - 1 jobs are ever before a job, and each is first for at most W + D ticks.
So every job leaves, and waits at most Q * W + (Q - 1) * D ticks.

With `set_back_to`, 3 lets a job lose work in a tick that interrupts it, though it never has
more than D. That is allowed only where 4 is not needed and an overdue job is never interrupted. A
job then has at most T setbacks, so W is as before, and (T + 1) * D ticks of work replace D.
"""

from enum import Enum, auto
from typing import NamedTuple

from schedproof.kernel.induction.machines.invariants import Field

_OTHERS_WORK = "(Q - 1) * D"


class Service(Enum):
    """What is shown of a tick in which an overdue job waits once more."""

    AT_ONCE = auto()
    """There is none, and the job is never interrupted. So W is T."""

    IN_TURN = auto()
    """Each waiting job that is behind it waits once more too.

    Whatever arrives in the stretch is behind it, by 2, and stays so with its work untouched, by 3.
    So by 4 each tick lowers the work of the other jobs that were live when the stretch began, which
    is at most (Q - 1) * D. That counts the tick which interrupted the job or made it overdue.
    """

    AFTER_ELDERS = auto()
    """Some job that is not behind it works.

    Whatever arrives in the stretch is behind it, by 2, and stays so, by 3. So each tick lowers the
    same work as under `IN_TURN`.
    """

    WHEN_CLEAR = auto()
    """The time until it has room was not 0, and falls.

    It has room in t ticks if no job that works has more work than t. With a `weight`, it is enough
    that such jobs leave its own weight free in the pool. The least such t is 0 or the work of a job
    that has had a tick, so it is below D. No other event raises it, by 2 and 3, as weights and the
    pool never change and each weight is between 0 and the pool.
    """


class Patience(NamedTuple):
    """`ticks + per_work * D + per_pool * G`, of which no part is negative."""

    ticks: int
    per_work: int = 0
    per_pool: int = 0

    def written(self, less: int = 0) -> str:
        """Less at most `less`."""
        ticks = str(max(self.ticks - less, 0))
        return _sum(ticks, _times(str(self.per_work), "D"), _times(str(self.per_pool), "G"))


class Ranking(NamedTuple):
    service: Service
    clocks: tuple[Field, ...]
    patience: Patience
    only_first: bool = False
    interrupted: bool = False
    weight: Field | None = None
    sized: tuple[Field, ...] = ()
    """Fields that arrive no larger than the work and never rise, and so are at most D."""
    set_back_to: Field | None = None
    """One more of that kind, up to which the work of a job may rise when it is interrupted."""

    @property
    def is_well_formed(self) -> bool:
        bars_setbacks = self.interrupted or self.needs_falling_work
        return min(self.patience) >= 0 and not (self.set_back_to and bars_setbacks)

    @property
    def needs_falling_work(self) -> bool:
        return self.service in (Service.IN_TURN, Service.AFTER_ELDERS)

    @property
    def needs_longest_work(self) -> bool:
        """If not, each job leaves even in a run whose jobs grow longer without end."""
        return bool(self.patience.per_work or self.sized)

    @property
    def own_wait(self) -> str:
        """W, as a Python expression in Q, D and G."""
        if self.service is Service.AT_ONCE:
            return self.patience.written()
        if self.service is Service.WHEN_CLEAR:
            if self.interrupted:
                return _sum(self.patience.written(), "D * D")
            return (
                _sum(self.patience.written(less=1), "D")
                if self.patience.ticks
                else (_sum(self.patience.written(), "D - 1"))
            )
        stretches = _times(_OTHERS_WORK, "D") if self.interrupted else _OTHERS_WORK
        return _sum(self.patience.written(less=1), stretches)

    @property
    def own_work(self) -> str:
        """The most ticks in which a job does not wait."""
        return _times(*self._tries, "D")

    @property
    def _tries(self) -> list[str]:
        tries = self.patience._replace(ticks=self.patience.ticks + 1)
        return [tries.written()] if self.set_back_to else []

    @property
    def wait_bound(self) -> str:
        if not self.only_first:
            return self.own_wait
        return _sum(_times("Q", self.own_wait), _times("Q - 1", *self._tries, "D"))


def _sum(*terms: str) -> str:
    return " + ".join(term for term in terms if term != "0") or "0"


def _times(*factors: str) -> str:
    def is_sum(factor: str) -> bool:
        return "+" in factor or factor.endswith("- 1")

    kept = [f"({each})" if is_sum(each) else each for each in factors if each != "1"]
    return "0" if "0" in factors else " * ".join(sorted(kept, key=lambda x: not x.isdigit()))
