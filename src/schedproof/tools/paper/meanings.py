"""What a property that forbids an exception says, in words."""

import inspect
import re
from collections.abc import Collection

from schedproof.tools.paper import tex

_BUILT_IN = {
    "no-crash": "the policy always returns, and its answer is accepted unless it is over capacity",
    "capacity": "in every tick, the chosen jobs need no more GPUs in all than are usable",
    "admits-what-fits": "an empty system rejects no job that fits it",
    "bounded-wait": "the total wait of every {job} stays",
    "deadlines": "every {job} ends by its deadline, if it has one",
    "keeps-promise": "every job that was promised a wait starts within it",
    "no-inversion": "no job waits on a less urgent one of its tenant that could make way",
    "work-conserving": "no job is passed over that would fit in the idle GPUs",
    "minimal-eviction": "no job is evicted that could have stayed beside all the chosen jobs",
    "fair-share": "every tenant with jobs that fit gets its entitlement",
    "reclaim": "every tenant with jobs that fit gets its guarantee",
    "fastest-free": "no job runs on a slow kind of GPU while it would fit in idle, faster ones",
    "gang-atomic": "every job starts on all its GPUs or on none, and no GPU has two jobs",
    "no-leak": "no job is lost, and while the scheduler is up each GPU in use has a live owner",
    "inheritance": "no job that a more urgent one depends on stalls for a job between the two",
    "queue-limit": "no arrival takes a queue past its limit",
    "saved-work": "every evicted job goes on from the last work that it saved",
    "bookkeeping": "each tick changes the work and the timers of every job as the rules say",
    "well-placed": "every job is on GPUs that exist, that are its own and that suit it",
    "conforms": "the policy decides like",
}
_EXCUSED_BY = {
    **dict.fromkeys(("fair-share", "reclaim"), ("fail", "crash")),
    **dict.fromkeys(("no-inversion", "inheritance"), ("crash",)),
}
"""The events after which a property is not asked, until what went down is back."""
_DOWN = {"fail": "a worker", "crash": "the scheduler"}


def built_in(name: str, terms: str, job: str, events: Collection[str]) -> str | None:
    """`job` is the noun for one that `[among]` accepts, and `events` are those of the scope."""
    if name not in _BUILT_IN:
        return None
    words = f"{_BUILT_IN[name].format(job=job)} {terms.removeprefix('is checked against ')}".strip()
    if down := [_DOWN[event] for event in _EXCUSED_BY.get(name, ()) if event in events]:
        words += f", apart from the ticks in which {' or '.join(down)} is down"
    return tex.prose(words)


def occasion_of(error: type[Exception]) -> str:
    """When it is raised, by the first sentence of its own docstring. Empty if it has none."""
    words = " ".join(inspect.cleandoc(vars(error).get("__doc__") or "").split("\n\n")[0].split())
    words = re.sub(r"^Raised (when|if|where) ", "", words).partition(". ")[0].removesuffix(".")
    is_plain_word = words[1:2].islower() or words[1:2] == " "
    is_sentence = error.__module__ != "builtins" and len(words.split()) > 2
    return (words[0].lower() + words[1:] if is_plain_word else words) if is_sentence else ""
