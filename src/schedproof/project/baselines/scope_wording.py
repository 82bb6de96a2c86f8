"""The limits that proofs always had, and that the scopes of older reports do not state."""

import re

WORDING = 2
"""A report records this. Raise it, and add to `_FIRST_SAID`, when scopes come to say more."""
_FIRST_SAID = (
    (1, re.compile("; each state is [^;]*")),
    (2, re.compile("; each event is [^;]*")),
    (2, re.compile("(?<=^any number of jobs) that the family allows")),
    (2, re.compile("; apart from the model's own runs, [^;]*")),
    (2, re.compile("; assuming that the `repr` of what is not found [^;]*")),
)
"""Each with the first wording in which every scope that has the limit states it."""


def as_worded_then(scope: str, old_scope: str, wording: int) -> str:
    """Without each kind of limit on which the older scope may have been silent."""
    for since, limit in _FIRST_SAID:
        if wording < since and not limit.search(old_scope):
            scope = limit.sub("", scope)
    return scope
