"""How an attribute of a job is declared, once, in the module of its feature.

`Submit`, `Job`, scopes, model files, traces, stories and the simulator all follow from that.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any, TypeVar, dataclass_transform

from schedspec.named import in_words

T = TypeVar("T")


@dataclass(frozen=True, kw_only=True)
class Attribute:
    """Something that a job asks for when it arrives."""

    name: str = ""
    default: Any = None
    plural: str
    """Its key in a scope, which lists the values that jobs may have."""
    least: int | None = 0
    words: Mapping[str, int] = field(default_factory=dict)
    """Values that a model writes, and a scope prints, as words."""
    record: Callable[..., Any] | None = None
    """If a value has named parts, this makes one."""
    parts: Callable[[Any], tuple[str, ...]] | None = None
    """The names that the rules give those parts. Without this, a model chooses them."""
    needs: str = ""
    """The rule that must be set before a job may differ from the default."""
    turns_on: str = ""
    """The rule that is switched on as soon as one does."""
    is_offered: Callable[[Any], object] = lambda rules: False
    """Whether the rules offer a choice, so that a scope must name even the default."""
    nouns: tuple[str, str] | None = None
    """For one value and for several in a scope, if they are not made from `plural`."""
    usual: tuple[str, str] | None = None
    """How the default reads in a scope: alone, and beside other values."""
    told: Callable[[Any], str] | None = None
    """How a story puts a value other than the default, if not as the name and the value."""

    def in_a_story(self, value: Any) -> str:
        if self.told is not None:
            return self.told(value)
        if self.record is not None:
            return in_words(value)
        return self.name if value is True else f"{self.name} {getattr(value, 'value', value)}"


def asked(default: Any, plural: str, **description: Any) -> Any:
    """The field for an attribute, described by the keywords of `Attribute`."""
    return field(default=default, metadata={Attribute: Attribute(plural=plural, **description)})


def attributes_of(record: Any) -> tuple[Attribute, ...]:
    return tuple(
        replace(each.metadata[Attribute], name=each.name, default=each.default)
        for each in fields(record)
    )


@dataclass_transform(frozen_default=True)
def part(cls: type[T]) -> type[T]:
    """Fields that a record inherits. The class sets `__slots__ = ()`, to keep that record small."""
    return dataclass(frozen=True, init=False, eq=False, repr=False, match_args=False)(cls)


@dataclass_transform(frozen_default=True, kw_only_default=True)
def kept(cls: type[T]) -> type[T]:
    """A `part` with what the scheduler notes about a job, which no owner asks for."""
    return dataclass(frozen=True, init=False, eq=False, repr=False, kw_only=True)(cls)
