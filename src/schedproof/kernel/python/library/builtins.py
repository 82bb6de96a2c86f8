"""Python's built-ins, written in the subset, so that no back end has to know them."""
# mypy: disable-error-code="no-untyped-def, no-untyped-call, assignment"
# ruff: noqa: SIM110


def total(items, start=0):
    for item in items:
        start = start + item
    return start


def any_true(items):
    for item in items:
        if item:
            return True
    return False


def all_true(items):
    for item in items:
        if not item:
            return False
    return True


def contains(items, wanted):
    for item in items:
        if item == wanted:
            return True
    return False


def position(items, wanted):
    for index, item in enumerate(items):
        if item == wanted:
            return index
    return -1


def occurrences(items, wanted):
    count = 0
    for item in items:
        if item == wanted:
            count += 1
    return count


def itself(item):
    return item


def extreme(items, key, largest, *default):
    best = None
    for item in items:
        rank = item if key is None else key(item)
        if best is None or (rank > best[0] if largest else rank < best[0]):
            best = (rank, item)
    if best is not None:
        return best[1]
    if default:
        return default[0]
    raise ValueError


def first(items, *default):
    for item in items:
        return item
    if default:
        return default[0]
    raise StopIteration


def mapped(function, items):
    return (function(item) for item in items)


def mapped_over(function, *sources):
    return (function(*items) for items in zip(*sources))  # noqa: B905


def sorted_by_ranks(items, key, reverse):
    pairs = [(key(item), item) for item in items]
    return [pair[1] for pair in sorted(pairs, key=lambda pair: pair[0], reverse=reverse)]


def power(base, exponent):
    result = 1
    for _ in range(exponent):
        result *= base
    return result


def filtered(predicate, items):
    return (item for item in items if (item if predicate is None else predicate(item)))


def repeated(items, times):
    return [item for _ in range(times) for item in items]


def same_items(left, right):
    if len(left) != len(right):
        return False
    for index in range(len(left)):
        if left[index] != right[index]:
            return False
    return True


def follows(left, right, or_equal):
    for index in range(min(len(left), len(right))):
        if left[index] != right[index]:
            return left[index] >= right[index] if or_equal else left[index] > right[index]
    return len(left) >= len(right) if or_equal else len(left) > len(right)


def precedes(left, right, or_equal):
    for index in range(min(len(left), len(right))):
        if left[index] != right[index]:
            return left[index] <= right[index] if or_equal else left[index] < right[index]
    return len(left) <= len(right) if or_equal else len(left) < len(right)


def is_subset(left, right):
    return all_true(item in right for item in left)


def is_disjoint(left, right):
    return not any_true(item in right for item in left)


def same_entries(left, right):
    return len(left) == len(right) and all_true(
        key in right and right[key] == value for key, value in left.items()
    )


def kept(items, others, keep):
    return [item for item in items if (item in others) == keep]


def alike(left, right, same):
    return len(left) == len(right) and all_true(same(x, y) for x, y in zip(left, right))  # noqa: B905


def alike_in_any_order(left, right, same):
    return len(left) == len(right) and all_true(any_true(same(x, y) for y in right) for x in left)


def picks(size, number, choices, most):
    """The order of `range(size)` that the digits of `number` name, and what is left of those."""
    left, order = tuple(range(size)), ()
    for count in range(size, 0, -1):
        number, at = divmod(number, count)
        left, order = left[:at] + left[at + 1 :], (*order, left[at])
        choices = min(choices * count, most + 1)
    return order, (number, choices)


def least(*items, key=None):
    if not items:
        raise TypeError
    return min(items, key=key) if len(items) > 1 else min(items[0], key=key)


def greatest(*items, key=None):
    if not items:
        raise TypeError
    return max(items, key=key) if len(items) > 1 else max(items[0], key=key)
