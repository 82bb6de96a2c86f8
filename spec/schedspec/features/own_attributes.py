"""Attributes that a model declares. The machine only carries them, for the policy to read."""

from schedspec.attributes import asked, part
from schedspec.named import Attributes, Named


@part
class Asked:
    __slots__ = ()
    attributes: Named = asked(None, "attributes", record=Attributes, nouns=("attributes",) * 2)
