"""Objects that have an identity and whose attributes change.

While all the names for one are known, its attributes are variables like any other. Otherwise it is
a tuple of them in an arena; see `heap`.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable
from types import FunctionType, MemberDescriptorType
from typing import Any, NoReturn

from schedproof.kernel.ir import Atom, Op
from schedproof.kernel.python import inspection
from schedproof.kernel.python.inspection import MISSING, is_changeable, is_descriptor, lookup
from schedproof.kernel.python.lowering import calls, control, heap, names, storage
from schedproof.kernel.python.lowering.builder import Builder
from schedproof.kernel.python.lowering.classes import arity, class_of
from schedproof.kernel.python.lowering.lessons import Relearn
from schedproof.kernel.python.lowering.static_values import (
    FALSE,
    NOTHING,
    TRUE,
    Instance,
    Pack,
    Value,
    lift,
    reference_class,
    unnamed_frame,
)
from schedproof.kernel.python.understood import Kind


class _Unset:
    """Stands for an attribute that an object will be given later."""


_UNSET = lift(_Unset())


def mutable_class(value: Value) -> type | None:
    if isinstance(value, Instance):
        return value.cls
    marker = reference_class(value)
    return None if marker is None or marker.referent in (list, dict, set) else marker.referent


def site_of(value: Value) -> Hashable:
    """Where an object was made, or None for any other value."""
    return (
        value.site if isinstance(value, Instance) else getattr(reference_class(value), "site", None)
    )


def create(
    b: Builder, cls: type, initialise: Callable[[Instance], None], place: Hashable = None
) -> Value:
    site = (place or b.owner or b.where, cls)
    made = Instance(cls, unnamed_frame(b.number(), (b.calls, site)), site)
    for name in sorted(b.lessons.late_attributes.get(site, ())):
        default = lookup(cls, name)
        is_data = default is not MISSING and not is_descriptor(default)
        b.environment[made.frame, name] = lift(default) if is_data else _UNSET
        made.names.add(name)
    made.open_in = b.laps
    initialise(made)
    made.open_in = None
    if site not in b.arenas:
        return made
    order = tuple(sorted(made.names))
    fields = storage.atom(b, Pack(tuple, tuple(_slot(b, made, name) for name in order)))
    if b.layouts.setdefault(site, order) != order:
        b.refuse(f"the {cls.__name__} objects that are made here differ in their attributes")
    for name in order:
        # If the constructor has left an alias behind, any use of that is now refused.
        del b.environment[made.frame, name]
    made.has_moved = True
    return heap.allocate(b, b.lessons.marker(site, cls, order), fields)


def attribute_names(b: Builder, value: Value) -> set[str]:
    if isinstance(value, Instance):
        if value.has_moved:
            b.refuse(f"the constructor of {value.cls.__name__} hands out the object")
        return value.names
    return set(getattr(reference_class(value), "names", ()))


def held(b: Builder, value: Value, name: str) -> Value:
    """An attribute that is among `attribute_names`."""

    def one(found: Value) -> Value:
        if found == _UNSET and type(lookup(class_of(b, value), name)) is FunctionType:
            b.refuse(f"`{name}` is a method that an attribute may hide")
        return b.throw(AttributeError) if found == _UNSET else found

    if isinstance(value, Instance):
        found = _slot(b, value, name)
    else:
        found = storage.field(b, heap.load(b, value), _order(value).index(name))
    may_be_unset = getattr(_UNSET, "type") in getattr(getattr(found, "type", None), "members", ())  # noqa: B009
    return control.split(b, found, one) if may_be_unset else one(found)


def assign(b: Builder, target: Value, name: str, value: Value, *, in_library: bool = False) -> None:
    b.changes += 1
    control.split(b, target, lambda one: _assign(b, one, name, value, in_library))


def _assign(b: Builder, target: Value, name: str, value: Value, in_library: bool) -> Value:
    cls = class_of(b, target)
    if mutable_class(target) is None:
        need_identity(b, target, "assigning to its attribute")
    is_model = inspection.kind_of(cls) is Kind.MODEL
    found = MISSING if is_model else lookup(cls, name)
    if type(found) is property and found.fset is not None:
        calls.call_python(b, found.fset, target, value)
        return NOTHING
    is_slot = type(found) is MemberDescriptorType and found.__name__ == name
    has_room = in_library if is_model else cls.__dictoffset__ != 0
    is_hidden = is_descriptor(found) and type(found) is not FunctionType
    is_intercepted = (
        is_hidden or is_descriptor(found, "__set__") or is_descriptor(found, "__delete__")
    )
    if not (is_slot or (has_room and not is_intercepted)) or name.startswith("__"):
        b.refuse(f"assigning to `{cls.__name__}.{name}` is not compiled")
    if name not in attribute_names(b, target):
        _add_attribute(b, target, name)
    if isinstance(target, Instance):
        b.environment[target.frame, name] = value
    else:
        stored = storage.atom(b, value)
        fields = list(storage.fields(b, heap.load(b, target)))
        fields[_order(target).index(name)] = stored
        heap.store(b, target, storage.atom(b, Pack(tuple, tuple(fields))))
    return NOTHING


def _add_attribute(b: Builder, target: Any, name: str) -> None:
    """An earlier lap of a loop may have added it, so there it must exist from the start."""
    if isinstance(target, Instance) and target.open_in == b.laps:
        target.names.add(name)
        return
    b.lessons.late_attributes.setdefault(site_of(target), set()).add(name)
    raise Relearn


def need_identity(b: Builder, record: Value, why: str) -> NoReturn:
    """A record that is only its fields will not do. Those that the code makes can be objects."""
    cls = class_of(b, record)
    if arity(record) is not None and is_changeable(cls) and cls not in b.lessons.mutable:
        b.lessons.mutable.add(cls)
        raise Relearn
    rewrite = (
        "use dataclasses.replace" if inspection.is_record_class(cls) else "keep it in `memory`"
    )
    b.refuse(
        f"this {cls.__name__} is frozen or outlives the call, so {why} is not compiled", rewrite
    )


def same_object(b: Builder, left: Value, right: Value) -> Atom:
    """Of two values of which one at least is an `Instance` or a reference."""
    markers = reference_class(left), reference_class(right)
    if markers[0] and markers[1] and markers[0].site == markers[1].site:
        return b.compute(Op.EQ, heap.index_of(b, left), heap.index_of(b, right))
    for each in (left, right):
        attribute_names(b, each)
    return TRUE if left is right else FALSE


def _slot(b: Builder, instance: Instance, name: str) -> Value:
    return names.read_slot(b, (instance.frame, name))


def _order(reference: Value) -> tuple[str, ...]:
    return getattr(reference_class(reference), "names", ())
