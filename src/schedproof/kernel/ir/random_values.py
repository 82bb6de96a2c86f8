"""Random values of a type, in the form that the interpreter takes."""

from collections.abc import Callable
from dataclasses import dataclass
from random import Random

from schedproof.kernel.ir.interpreter import Plain
from schedproof.kernel.ir.types import BOOL, INT, NEVER, Seq, Struct, Type, Union


@dataclass(frozen=True)
class RandomValues:
    random: Random
    number: Callable[[], int]
    left_out: Type = NEVER
    """A member of unions that is never drawn."""

    def draw(self, type_: Type, longest: int = 3) -> Plain:
        """`longest` is for the outermost sequences. Those within them stay short."""
        match type_:
            case Union():
                members = [pair for pair in enumerate(type_.members) if pair[1] != self.left_out]
                index, member = self.random.choice(members)
                return index, self.draw(member, longest)
            case Struct():
                return tuple(self.draw(field, longest) for field in type_.fields)
            case Seq():
                count = 0 if type_.item is NEVER else self.random.randint(0, longest)
                return tuple(self.draw(type_.item) for _ in range(count))
        if type_ is BOOL:
            return self.random.random() < 0.5
        return self.number() if type_ is INT else None
