"""Host slots, such as data loaders. They go to the holders of GPUs in the policy's order."""

from schedspec.attributes import asked, part
from schedspec.words import counted


@part
class Asked:
    __slots__ = ()
    slots: int = asked(
        0,
        "slots",
        needs="slots",
        is_offered=lambda rules: rules.slots,
        nouns=("host slots", "host slots"),
        told=lambda slots: counted(slots, "host slot"),
    )
    """Host slots without which it makes no progress."""
