"""The modules of the quick tests expose each of these faults in the front end."""

import sys

import pytest

from programs.comparison import QUICK_SEEDS, Mismatch, compare
from programs.modules import subject_of
from schedproof.kernel.python import lower

FAULTS = {}


def in_place_of(name, subject):
    """The fault gets the real function of this name, and then its arguments."""

    def note(fault):
        FAULTS[fault.__name__] = name, fault, subject

    return note


@in_place_of("overrides", "enums")
def special_methods_are_overlooked(real, cls, use):
    return False


@in_place_of("is_only_its_fields", "records")
def extra_attributes_of_a_record_are_dropped(real, value):
    return front_end("is_record_class")(type(value))


@in_place_of("_is_stored", "records")
def a_descriptor_over_a_field_is_overlooked(real, cls, name):
    return True


@in_place_of("converted", "records")
def formatting_runs_nothing(real, b, value, method):
    return real(b, front_end("lift")(""), method)


@in_place_of("_compared", "records")
def records_compare_by_their_first_field(real, b, record, method):
    return real(b, record, method)[:1]


@in_place_of("_enum_member", "enums")
def an_enum_has_a_member_for_any_value(real, b, cls, value):
    return front_end("lift")(next(iter(cls)))


@in_place_of("less", "core")
def at_most_is_less_than(real, b, left, right, *, or_equal, **more):
    return real(b, left, right, or_equal=False, **more)


@in_place_of("in_place", "aliases")
def aliases_miss_an_update_in_place(real, b, operator, left, right):
    return sys.modules[real.__module__].binary(b, operator, left, right)


@in_place_of("bind_arguments", "calls")
def an_argument_may_be_given_twice(real, arguments, defaults, args, keywords):
    return real(arguments, defaults, args, keywords) or real(arguments, defaults, args, {})


@in_place_of("Builder.throw", "errors")
def a_handler_misses_subclasses(real, b, error):
    b.handlers, handlers = [each for each in b.handlers if error in each[0]], b.handlers
    try:
        real(b, error)
    finally:
        b.handlers = handlers


def namespaces():
    return [
        each for name, each in sys.modules.items() if name.startswith("schedproof.kernel.python")
    ]


def front_end(name):
    """Found by its name alone, so that it may move to another file."""
    [found] = {vars(module)[name] for module in namespaces() if name in vars(module)}
    return found


def plant(patch, name, fault):
    lower(lambda: 0, [])  # It imports the rest of the front end.
    owner, _, name = name.rpartition(".")
    real = getattr(front_end(owner), name) if owner else front_end(name)
    for holder in [front_end(owner)] if owner else namespaces():
        if vars(holder).get(name) is real:
            patch.setattr(holder, name, lambda *args, **named: fault(real, *args, **named))


@pytest.mark.parametrize("fault", FAULTS)
def test_a_planted_fault_is_caught(fault):
    name, faulty, subject = FAULTS[fault]
    seeds = [seed for seed in QUICK_SEEDS if subject_of(seed) == subject]
    with pytest.MonkeyPatch.context() as patch:
        plant(patch, name, faulty)
        with pytest.raises(Mismatch) as caught:
            compare(seeds, ["interpreter"], proofs=False)
    # Without the fault the same module passes, so the fault is what was seen.
    compare([caught.value.seed], ["interpreter"], proofs=False)
