"""Deadlines. The machine only carries them: policies and the property `deadlines` read them."""

from schedspec.attributes import asked, part


@part
class Asked:
    __slots__ = ()
    deadline: int = asked(
        0, "deadlines", usual=("no deadline", "none"), told="deadline in {:,}".format
    )
    """The age by which it should have ended, or 0 if it names none."""
