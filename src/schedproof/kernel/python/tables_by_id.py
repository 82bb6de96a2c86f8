"""A table by job id, less the entries of jobs that have left. This is compiled, and trusted.

Assumes: ids are never used again. The front end refuses code that asks for this one's class.

Sound because it gives up on any use but a lookup by a live id, and no such lookup can name an entry
that was dropped. That a key is an id at all is checked by `search.serials`, since it is compared
with the live ones.

Example: `self.served[job.id] += 1` leaves an entry for every job that ever ran. With those of live
jobs alone, the states repeat.
"""

from collections import Counter, OrderedDict, defaultdict
from typing import Any, NoReturn

from schedproof.kernel.python.intrinsics import give_up

_OTHER_USES = "len iter reversed bool eq ne lt le gt ge repr or ror and rand sub rsub xor rxor"


class TableById:
    def __init__(self, table: Any, live: Any) -> None:
        if isinstance(table, set):
            table = {key for key in table if key in live}
        else:
            for key in [key for key in table if key not in live]:
                del table[key]
        self.table, self.live = table, live

    def misused(self, *_: object) -> NoReturn:
        give_up("a table by job id is used other than by the id of a live job")

    def by(self, key: Any) -> Any:
        return self.table if key in self.live else self.misused()

    def __contains__(self, key: Any) -> bool:
        return key in self.by(key)

    def __getitem__(self, key: Any) -> Any:
        return self.by(key)[key]

    def __setitem__(self, key: Any, value: Any) -> None:
        self.by(key)[key] = value

    def __delitem__(self, key: Any) -> None:
        del self.by(key)[key]

    def get(self, key: Any, /, *default: Any) -> Any:
        return self.by(key).get(key, *default)

    def pop(self, key: Any = None, /, *default: Any) -> Any:
        return self.by(key).pop(key, *default)

    def setdefault(self, key: Any, /, *default: Any) -> Any:
        return self.by(key).setdefault(key, *default)

    def add(self, key: Any, /) -> None:
        self.by(key).add(key)

    def discard(self, key: Any, /) -> None:
        self.by(key).discard(key)

    def remove(self, key: Any, /) -> None:
        self.by(key).remove(key)


for _name in (name for cls in (set, defaultdict, Counter, OrderedDict) for name in dir(cls)):
    if not _name.startswith("_") and _name not in vars(TableById):
        setattr(TableById, _name, property(TableById.misused))
for _name in _OTHER_USES.split():
    setattr(TableById, f"__{_name}__", TableById.misused)
