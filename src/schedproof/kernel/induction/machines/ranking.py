"""A ranking for `EveryJobLeaves`, as data, and why it shows that no job waits for ever.

A job is *overdue* once each of its `clocks` has reached T, the `patience`. Another job is *behind*
it if that one waits, comes later in the list and in identity, and is T or more lower on each clock.
Q is the most jobs that are ever live at once, and D the most work with which one arrives.

`leaving.py` shows these of every step from a reachable state:

1. No job is live at the start. Identities differ, and every live job has some work left.
2. A tick adds no job. A job arrives waiting, with its clocks at 0, and later in the list and in
   identity than all that stay. Those keep their order.
3. Only a tick changes a job's clocks, its work or whether it waits. If the job waits, its clocks
   rise by 1 and its work stays. Otherwise no clock falls, and its work does.
4. While a job is live, a tick lowers the total work.
5. An overdue job that does not wait will not wait in the next tick.
6. In a tick in which an overdue job waits again, each job that is behind it waits too.

Sound because: by 3, a job has at most D ticks in which it does not wait, and is overdue for good
after T in which it does. From then on its waiting ticks come in one stretch, by 5. Whatever arrives
in that stretch is behind it, by 2, and stays so with its work untouched, by 3 and 6. So by 4 each
of those ticks lowers the work of the other jobs that were live when it became overdue, which is
finite and at most (Q - 1) * D. The tick that made it overdue, if it waited then, lowered the same
work. So it waits at most W = max(T - 1, 0) + (Q - 1) * D ticks, and then it leaves. The ranking is
lexicographic: the ticks until it is overdue, the work that is not behind it, and its own work.

Where 5 and 6 are shown only of the first job in the list, the same argument bounds the waits of a
job while it is first. It is then first for at most W + D ticks, and by 2 at most Q - 1 jobs are
ever before it, so every job leaves and waits at most Q * W + (Q - 1) * D ticks. Where the first job
never waits once it is overdue, W is T.
"""

from enum import Enum, auto
from typing import NamedTuple

from schedproof.kernel.induction.machines.invariants import Field

_OTHERS_WORK = "(Q - 1) * D"


class Served(Enum):
    """What is shown of an overdue job."""

    IN_TURN = auto()
    """5 and 6."""
    IN_TURN_IF_FIRST = auto()
    AT_ONCE_IF_FIRST = auto()


class Ranking(NamedTuple):
    clocks: tuple[Field, ...]
    patience: int
    served: Served

    @property
    def wait_bound(self) -> str:
        """A Python expression in Q and D."""
        if self.served is Served.AT_ONCE_IF_FIRST:
            first = f"{self.patience} * Q" if self.patience > 1 else "Q"
            return f"{first} + {_OTHERS_WORK}" if self.patience else _OTHERS_WORK
        wait = f"{self.patience - 1} + {_OTHERS_WORK}" if self.patience > 1 else _OTHERS_WORK
        if self.served is Served.IN_TURN:
            return wait
        return f"Q * ({wait}) + {_OTHERS_WORK}" if self.patience > 1 else "(Q * Q - 1) * D"

    def __str__(self) -> str:
        job = "a job" if self.served is Served.IN_TURN else "the oldest job"
        ticks = f"{self.patience:,} tick{'s' * (self.patience != 1)}"
        if self.served is Served.AT_ONCE_IF_FIRST:
            return f"{job} never waits" + f" once it has waited {ticks}" * (self.patience > 0)
        return (
            f"once {job} has waited {ticks}, no job that arrives from then on goes before it, "
            "and each tick lowers the work of those that may"
        )
