"""The module `collections`. A method that is not here is unsupported."""
# mypy: ignore-errors

from collections import Counter, deque

from schedproof.kernel.python.intrinsics import give_up


def from_keys(keys, value=None, /):
    return {key: value for key in keys}  # noqa: C420


class DequeModel:
    def __init__(self, iterable=(), maxlen=None):
        if not (maxlen is None or (isinstance(maxlen, int) and 0 <= maxlen < 2**58)):
            give_up("this `maxlen` is not compiled")
        self._items, self._changes = [], 0
        self._limit = None if maxlen is None else int(maxlen)
        self.extend(iterable)

    maxlen = property(lambda self: self._limit)

    def append(self, item, /):
        self._changes += 1
        self._items.append(item)
        if self._limit is not None and len(self._items) > self._limit:
            del self._items[0]

    def appendleft(self, item, /):
        self._changes += 1
        self._items.insert(0, item)
        if self._limit is not None and len(self._items) > self._limit:
            self._items.pop()

    def extend(self, items, /):
        for item in list(items) if isinstance(items, deque) else items:
            self.append(item)

    def extendleft(self, items, /):
        for item in list(items) if isinstance(items, deque) else items:
            self.appendleft(item)

    def pop(self):
        item = self._items.pop()
        self._changes += 1
        return item

    def popleft(self):
        item = self._items.pop(0)
        self._changes += 1
        return item

    def remove(self, item, /):
        del self._items[self._items.index(item)]
        self._changes += 1

    def rotate(self, steps=1, /):
        if not (isinstance(steps, int) and abs(steps) < 2**58):
            give_up("`rotate` is compiled only for an int")
        self._changes += 1
        if self._items:
            cut = -steps % len(self._items)
            self._items[:] = self._items[cut:] + self._items[:cut]

    def clear(self):
        self._changes += 1
        self._items.clear()

    def copy(self):
        return deque(self._items, self._limit)

    def count(self, item, /):
        return self._items.count(item)

    def index(self, item, /):
        return self._items.index(item)

    def __len__(self):
        return len(self._items)

    def __contains__(self, item):
        return item in self._items

    def __getitem__(self, index):
        return self._items[index]

    def __setitem__(self, index, item):
        self._items[index] = item

    def __delitem__(self, index):
        del self._items[index]
        self._changes += 1

    def __iter__(self):
        return self._unless_changed(self._changes, False)

    def __reversed__(self):
        return self._unless_changed(self._changes, True)

    def _unless_changed(self, changes, backwards):
        for index in range(len(self._items)):
            if self._changes != changes:
                break
            yield self._items[-1 - index if backwards else index]
        if self._changes != changes:
            give_up("a deque changes while a loop goes through it")

    def __repr__(self):
        return repr(self._items)


class _DictModel:
    def __len__(self):
        return len(self._entries)

    def __contains__(self, key):
        return key in self._entries

    def __iter__(self):
        return self._entries.keys()

    def __setitem__(self, key, value):
        self._entries[key] = value

    def __delitem__(self, key):
        del self._entries[key]

    def __repr__(self):
        return repr(self._entries)

    def keys(self):
        return self._entries.keys()

    def values(self):
        return self._entries.values()

    def items(self):
        return self._entries.items()

    def get(self, key, default=None, /):
        return self._entries.get(key, default)

    def pop(self, key, /, *default):
        return self._entries.pop(key, *default)

    def setdefault(self, key, default=None, /):
        return self._entries.setdefault(key, default)

    def clear(self):
        self._entries.clear()


class DefaultDictModel(_DictModel):
    def __init__(self, factory=None, entries=(), /):
        if not (factory is None or callable(factory)):
            raise TypeError
        self._factory, self._entries = factory, dict(entries)

    def __getitem__(self, key):
        if key not in self._entries and self._factory is not None:
            self._entries[key] = self._factory()
        return self._entries[key]

    def update(self, entries, /):
        self._entries.update(entries)


class CounterModel(_DictModel):
    def __init__(self, items=None, /):
        self._entries = {}
        self.update(items)

    def __getitem__(self, key):
        return self._entries.get(key, 0)

    def __delitem__(self, key):
        self._entries.pop(key, None)

    def update(self, items=None, /):
        if isinstance(items, dict):
            was_empty = not self._entries
            for key, count in items.items():
                self[key] = count if was_empty else count + self[key]
        elif items is not None:
            for key in items:
                self[key] += 1

    def subtract(self, items=None, /):
        if isinstance(items, dict):
            for key, count in items.items():
                self[key] -= count
        elif items is not None:
            for key in items:
                self[key] -= 1

    def copy(self):
        return Counter(self)

    def total(self):
        return sum(self._entries.values())

    def most_common(self, n=None):
        if not (n is None or (isinstance(n, int) and n > 0)):
            give_up("`most_common` is compiled only for a count of 1 or more")
        return sorted(self._entries.items(), key=lambda pair: pair[1], reverse=True)[:n]


class OrderedDictModel(_DictModel):
    def __init__(self, entries=(), /):
        self._entries = dict(entries)

    def __getitem__(self, key):
        return self._entries[key]

    def move_to_end(self, key, /):
        value = self._entries[key]
        held = next(each for each in self._entries if each == key)
        del self._entries[key]
        self._entries[held] = value

    def popitem(self, last=True):
        if not self._entries:
            raise KeyError
        key = list(self._entries)[-1 if last else 0]
        return key, self._entries.pop(key)
