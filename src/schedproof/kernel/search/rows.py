"""The rows in which a machine's steps reach the store.

A *successor* is: its source state, the length of its label, its key, then its label.
A *label* is: the event; how many jobs were live; how many arrived; the fate of each that was live
(see `Observer.fates`); the position and class of each arrival; then what is left of each unchosen
class that the step narrowed. A search that follows no jobs has only the event.

The step's marks lie above the number of arrivals. Above a job's fate lie its `Marks.outsiders`, and
above those the place in the label of its narrowed class, if it has one.
"""

from schedproof.kernel.native.stand_ins import UNCHOSEN_BASE

SOURCE, LABEL_WORDS, KEY = range(3)
CODE, LIVE, ARRIVED, FATES = range(4)

EVENT_BITS = 20
"""Above the event lies the step's region, where the machine has `unknowns`."""
MAX_EVENTS = (1 << EVENT_BITS) - 1
MAX_LIVE = 4000
COUNT_BITS, FATE_BITS, NARROWED_SHIFT = 12, 13, 41
COUNT_MASK, FATE_MASK = (1 << COUNT_BITS) - 1, (1 << FATE_BITS) - 1
MAX_LABEL_WORDS = FATES + 4 * MAX_LIVE

_END_BITS = 22
CLASS_LIMIT = 1 << _END_BITS - 1
"""The values of an unchosen class are smaller than this in size."""


def class_range(parameter: int, low: int, high: int) -> int:
    """In place of a class: any of the parameter's values from `low` to `high`."""
    ends = ((parameter << _END_BITS) + high + CLASS_LIMIT << _END_BITS) + low + CLASS_LIMIT
    return low if low == high else UNCHOSEN_BASE + ends


def parameter_of(classes: int) -> int:
    return classes - UNCHOSEN_BASE >> 2 * _END_BITS


def includes(classes: int, job_class: int) -> bool:
    if classes < UNCHOSEN_BASE:
        return classes == job_class
    mask = (1 << _END_BITS) - 1
    return classes & mask <= job_class + CLASS_LIMIT <= classes >> _END_BITS & mask
