"""The modules `itertools` and `operator`, and `functools.reduce`.

Each function asks for `iter` of its argument at once, as the real one does, and is lazy after that.
"""
# mypy: ignore-errors

from enum import Enum

from schedproof.kernel.python.intrinsics import by_position, give_up


def reduce(function, items, /, *initial):
    if len(initial) > 1:
        raise TypeError
    held = initial if initial else None
    for item in items:
        held = (item if held is None else function(held[0], item),)
    if held is None:
        raise TypeError
    return held[0]


def chain(*sources):
    for source in sources:
        yield from source


def chain_from_iterable(sources, /):
    return (item for source in sources for item in source)


def _accumulated(items, function, initial):
    held = None if initial is None else (initial,)
    if held is not None:
        yield initial
    for item in items:
        if held is None:
            held = (item,)
        else:
            held = (held[0] + item if function is None else function(held[0], item),)
        yield held[0]


def accumulate(iterable, func=None, *, initial=None):
    return _accumulated(iter(iterable), func, initial)


def _taken_while(predicate, items):
    for item in items:
        if not predicate(item):
            return
        yield item


def takewhile(predicate, items, /):
    return _taken_while(predicate, iter(items))


def _dropped_while(predicate, items):
    is_dropping = True
    for item in items:
        is_dropping = is_dropping and bool(predicate(item))
        if not is_dropping:
            yield item


def dropwhile(predicate, items, /):
    return _dropped_while(predicate, iter(items))


def filterfalse(predicate, items, /):
    return (item for item in items if not (item if predicate is None else predicate(item)))


def starmap(function, items, /):
    return (function(*item) for item in items)


def compress(data, selectors):
    return (item for item, is_selected in zip(data, selectors) if is_selected)  # noqa: B905


def _sliced(items, start, stop, step):
    if stop is not None and start >= stop and start == 0:
        return
    for index, item in enumerate(items):
        if index >= start and (stop is None or index < stop) and (index - start) % step == 0:
            yield item
        if stop is not None and index + 1 >= max(start, stop):
            return


def islice(items, first, /, *rest):
    start, stop, step = (first, *rest, None)[:3] if rest else (None, first, None)
    for bound in (start, stop, step):
        if len(rest) > 2 or not (bound is None or (isinstance(bound, int) and 0 <= bound < 2**58)):
            give_up("`islice` is compiled only with bounds that are natural numbers")
    if step == 0:
        raise ValueError
    return _sliced(iter(items), start or 0, stop, step or 1)


def _paired(items):
    held = None
    for item in items:
        if held is not None:
            yield held[0], item
        held = (item,)


def pairwise(items, /):
    return _paired(iter(items))


def _repeated(item, times):
    while times is None or times > 0:
        yield item
        times = None if times is None else times - 1


def repeat(item, /, *times):
    if len(times) > 1 or not all(isinstance(each, int) and abs(each) < 2**58 for each in times):
        give_up("this count is not compiled")
    return _repeated(item, times[0] if times else None)


def _product(pools):
    if not pools:
        yield ()
        return
    for item in pools[0]:
        for rest in _product(pools[1:]):
            yield (item, *rest)


def _as_tuples(sources):
    return (tuple(sources[0]), *_as_tuples(sources[1:])) if sources else ()


def product(*sources):
    return _product(_as_tuples(sources))


def _combinations(pool, size):
    if size > len(pool):
        return
    places = list(range(size))
    while True:
        yield tuple(pool[place] for place in places)
        last = size - 1
        while last >= 0 and places[last] == last + len(pool) - size:
            last -= 1
        if last < 0:
            return
        places[last:] = range(places[last] + 1, places[last] + 1 + size - last)


def combinations(iterable, r):
    if not isinstance(r, int) or not 0 <= r < 2**24:
        give_up("`combinations` is compiled only for a small natural number of items")
    return _combinations(tuple(iterable), int(r))


def _permutations(pool, size):
    """Counts in the places of the first `size` items, and skips any count that has one twice."""
    places = [-1]
    if size == 0:
        yield ()
    while places and 0 < size <= len(pool):
        places[-1] += 1
        if places[-1] == len(pool):
            places.pop()
        elif places[-1] in places[:-1]:
            continue
        elif len(places) < size:
            places.append(-1)
        else:
            yield tuple(pool[place] for place in places)


def permutations(iterable, r=None):
    if not (r is None or (isinstance(r, int) and 0 <= r < 2**24)):
        give_up("`permutations` is compiled only for a small natural number of items")
    pool = tuple(iterable)
    return _permutations(pool, len(pool) if r is None else int(r))


def _groups(items, key):
    """A group reads on from the same place as the whole, and ends when the next is asked for."""
    at, number, has_ended = 0, 0, False
    ahead = wanted = None  # the next item with its key, and the key of the present group

    def read_on():
        nonlocal at, ahead, has_ended
        has_ended = has_ended or at >= len(items)
        if not has_ended:
            item, at = items[at], at + 1
            ahead = (item if key is None else key(item), item)
        return not has_ended

    def group(own):
        nonlocal ahead
        while own == number and (ahead is not None or read_on()) and wanted[0] == ahead[0]:
            item, ahead = ahead[1], None
            yield item

    while True:
        number += 1
        while ahead is None or (wanted is not None and wanted[0] == ahead[0]):
            if not read_on():
                return
        wanted = (ahead[0],)
        yield ahead[0], group(number)


def groupby(iterable, key=None):
    return _groups(by_position(iterable), key)


def _rows(sources, fill, is_longest):
    at, ended = 0, ()
    while sources:
        row = ()
        for source in sources:
            if len(row) not in ended and at < len(source):
                row = (*row, source[at])
            elif not is_longest:
                return
            else:
                ended = ended if len(row) in ended else (*ended, len(row))
                row = (*row, fill)
        if len(ended) == len(sources):
            return
        yield row
        at += 1


def zip_longest(*sources, fillvalue=None):
    for source in sources:
        by_position(source)
    return _rows(sources, fillvalue, True)


def zip_shortest(*sources):
    for source in sources:
        by_position(source)
    return _rows(sources, None, False)


def _generator_first(generator, items):
    for at, item in enumerate(generator):
        if at >= len(items):
            return
        yield item, items[at]


def _generator_last(items, generator):
    """Once the items have run out, `zip` asks the generator for no more."""
    if len(items) == 0:
        return
    held = items[0]
    for at, item in enumerate(generator, 1):
        yield held, item
        if at >= len(items):
            return
        held = items[at]


def zip_generator_with(generator, items):
    return _generator_first(generator, by_position(items))


def zip_with_generator(items, generator):
    return _generator_last(by_position(items), generator)


class CountModel:
    def __init__(self, start=0, step=1):
        if not (isinstance(start, int) and isinstance(step, int)) or isinstance(start, bool | Enum):
            give_up("`count` is compiled only for ints")
        self.following, self.step = start, step

    def __next__(self):
        number = self.following
        self.following += self.step
        return number

    def __iter__(self):
        while True:
            yield next(self)


def add(a, b, /):
    return a + b


def sub(a, b, /):
    return a - b


def mul(a, b, /):
    return a * b


def truediv(a, b, /):
    return a / b


def floordiv(a, b, /):
    return a // b


def mod(a, b, /):
    return a % b


def neg(a, /):
    return -a


def not_(a, /):
    return not a


def lt(a, b, /):
    return a < b


def le(a, b, /):
    return a <= b


def gt(a, b, /):
    return a > b


def ge(a, b, /):
    return a >= b


def eq(a, b, /):
    return a == b


def ne(a, b, /):
    return a != b
