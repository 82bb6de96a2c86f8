"""What to write in place of a call that is outside the subset. A test compiles each of these."""

_BY_HAND = "write out its formula with `sum`"

REWRITES = {
    "builtins.getattr": "name the attribute, or use `operator.attrgetter` with a constant",
    "builtins.type": "use `isinstance`",
    "copy.copy": "use `list(...)`, `dict(...)` or `dataclasses.replace`",
    "copy.deepcopy": "copy each level with a comprehension",
    "functools._lru_cache_wrapper": "take the cache off the function",
    "functools.cmp_to_key": "sort by a tuple",
    "heapq.merge": "use `sorted(itertools.chain(...))`",
    "itertools.combinations_with_replacement": "use nested loops",
    "itertools.cycle": "index a list by `count % len(...)`",
    "itertools.tee": "make a list, and go through it twice",
    "statistics.pstdev": _BY_HAND,
    "statistics.pvariance": _BY_HAND,
    "statistics.stdev": _BY_HAND,
    "statistics.variance": _BY_HAND,
}
