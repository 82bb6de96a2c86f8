"""The rows in which a machine's steps reach the store.

A *successor* is: its source state, the length of its label, its key, then its label.
A *label* is: a code; how many jobs were live; how many arrived; the fate of each that was live (see
`Observer.fates`); then the position and class of each arrival. In the label of a choice, which
moves no job, the class of each job follows the fates. A search that follows no jobs has only the
code.

The step's marks lie above the number of arrivals, and a job's `Marks.outsiders` above its fate.
"""

SOURCE, LABEL_WORDS, KEY = range(3)
CODE, LIVE, ARRIVED, FATES = range(4)

# A code is the event; for a choice, also its stand-in (from 1) and the index of the value.
FIELD_BITS = 20
FIELD_MASK = (1 << FIELD_BITS) - 1

MAX_LIVE = 4000
COUNT_BITS, FATE_BITS = 12, 13
COUNT_MASK, FATE_MASK = (1 << COUNT_BITS) - 1, (1 << FATE_BITS) - 1
MAX_LABEL_WORDS = FATES + 3 * MAX_LIVE
