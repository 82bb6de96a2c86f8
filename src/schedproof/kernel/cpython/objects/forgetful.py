"""A table by job id, less the entries of jobs that have left.

Assumes: ids are never used again, and an entry is dropped only when its id is held nowhere else.

Sound because no later lookup by an id can then name that entry. Every other use of the table, such
as `len`, a loop or a lookup by a plain number, could tell, and so it stops the check. So does
asking for its class, which the guards see.

Example: `self.served[job.id] += 1` leaves an entry for every job that ever ran. With those of live
jobs alone, the states repeat.
"""

import dataclasses
from typing import Any, NoReturn

from schedproof.kernel.cpython.failure import MachineFault
from schedproof.kernel.cpython.objects.serials import is_serial
from schedproof.kernel.cpython.structure import IDS

_OTHER_USES = (
    "len iter reversed bool eq ne lt le gt ge repr reduce_ex or ror and rand sub rsub xor rxor"
)


def id_in(key: Any) -> Any:
    """The id that a key is, or by which alone a record such as a job is compared. Or None."""
    cls = type(key)
    if dataclasses.is_dataclass(cls) and cls.__module__.startswith("schedspec."):
        compared = [field.name for field in dataclasses.fields(cls) if field.compare]
        key = getattr(key, compared[0]) if len(compared) == 1 else None
    return key if is_serial(key) and key.series == IDS and key.sign > 0 else None


class Forgetful:
    """It is no dict or set, because C code would go through one without asking."""

    __slots__ = ("faults", "name", "table")

    def __init__(self, name: str, faults: list[MachineFault]) -> None:
        """A misuse is also noted in `faults`, since the user's code may catch it."""
        self.name, self.faults = name, faults
        self.table: Any = None

    def misused(self, *_: object) -> NoReturn:
        self.faults.append(
            MachineFault(
                f"{self.name} is used other than by a job's id, but its own module does not show "
                "that, so the entries of jobs that have left were dropped. Delete them yourself"
            )
        )
        raise self.faults[-1]

    __getattr__ = misused

    def _by(self, key: Any) -> Any:
        """None and a negative number stand for no job, and equal no key that was dropped."""
        is_no_job = key is None or (type(key) is int and key < 0)
        return self.table if is_no_job or id_in(key) is not None else self.misused()

    def __contains__(self, key: Any) -> bool:
        return key in self._by(key)

    def __getitem__(self, key: Any) -> Any:
        return self._by(key)[key]

    def __setitem__(self, key: Any, value: Any) -> None:
        self._by(key)[key] = value

    def __delitem__(self, key: Any) -> None:
        del self._by(key)[key]

    def get(self, key: Any, *default: Any) -> Any:
        return self._by(key).get(key, *default)

    def pop(self, key: Any = ..., *default: Any) -> Any:
        """With no key, as for a set, it is a misuse."""
        return self._by(key).pop(key, *default)

    def setdefault(self, key: Any, *default: Any) -> Any:
        return self._by(key).setdefault(key, *default)

    def add(self, key: Any) -> None:
        self._by(key).add(key)

    def discard(self, key: Any) -> None:
        self._by(key).discard(key)

    def remove(self, key: Any) -> None:
        self._by(key).remove(key)


for _use in _OTHER_USES.split():
    setattr(Forgetful, f"__{_use}__", Forgetful.misused)
