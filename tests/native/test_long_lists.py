"""The optimisations for long lists must change no result."""

import ctypes
from dataclasses import astuple
from random import Random

import pytest

import programs
from native_calls import from_words
from programs.library import Item
from schedproof.kernel.ir import Loop, Unsupported, walk
from schedproof.kernel.ir.records import build
from schedproof.kernel.ir.types import INT, Seq, Struct, Union
from schedproof.kernel.native.assembly import Site
from schedproof.kernel.native.layout import Layout
from schedproof.kernel.native.marshal import to_words
from schedproof.kernel.python import lower
from schedproof.kernel.python.hints import type_of_hint
from schedproof.tools.simulate.long_lists import LongListFunction
from schedproof.tools.simulate.long_lists.fusion import fuse

ITEM, ROWS = type_of_hint(Item), type_of_hint(tuple[tuple[int, int, bool], ...])
NUMBERS = Seq(list, INT)
LAYOUT = Layout(ITEM)


def words_at(address, count):
    return list((ctypes.c_int64 * count).from_address(address))


def value_of(words, type_):
    if isinstance(type_, Struct):
        words = words_at(words[0], 3) if type_ == ITEM else words
        parts = enumerate(type_.fields)
        return build(type_.cls, [value_of(words[LAYOUT.span(type_, i)], t) for i, t in parts])
    if isinstance(type_, Union):
        return value_of(words[LAYOUT.span(type_, words[0])], type_.members[words[0]])
    if isinstance(type_, Seq):
        size = LAYOUT.count(type_.item)
        rows = (words_at(words[1] + 8 * size * at, size) for at in range(words[0]))
        return type_.cls(value_of(row, type_.item) for row in rows)
    return from_words(iter(words), type_)


def natively(function, types, optimise=False):
    """All calls share one frame, and so the tables and orders that the earlier ones left."""
    program = lower(function, types)
    native = LongListFunction(program, ITEM)
    if optimise:
        native.optimise()
    frame = native.new_frame()

    def call(*args):
        memory = []
        words = [w for pair in zip(args, types, strict=True) for w in to_words(*pair, memory)]
        result = native.run(frame, *words)
        return (
            (result.error or result)
            if isinstance(result, Site)
            else value_of(result, program.result.type)
        )

    return call


def compare(seeds, optimise):
    exact = 0
    for seed in seeds:
        generated = programs.generate(seed)
        inner = generated.function

        def boxing(a, b, flag, given, rows, maybe, color, inner=inner):
            stock = tuple(Item(size, rank, live) for size, rank, live in rows)
            return inner(a, b, flag, given, stock, maybe, color)

        try:
            native = natively(boxing, [*programs.PARAMS[:4], ROWS, *programs.PARAMS[5:]], optimise)
        except Unsupported:
            continue
        for case in range(12):
            args = list(programs.inputs(Random(case)))
            found = native(*args[:4], tuple(map(astuple, args[4])), *args[5:])
            if not isinstance(found, Site):
                assert found == programs.outcome(inner, args), f"seed {seed}\n{generated.source}"
                exact += 1
    assert exact >= 9 * len(seeds)


@pytest.mark.slow
def test_generated_programs():
    compare(range(60), optimise=False)


@pytest.mark.slow
def test_many_generated_programs():
    compare(range(1000, 1500), optimise=True)


def scans(keys, wanted):
    doubled = [2 * key for key in keys]
    items = [Item(key, at) for at, key in enumerate(keys)]
    return (
        [key in keys for key in wanted],
        [2 * key not in doubled for key in wanted],
        [item.rank for key in wanted for item in items if item.size == key],
        [next((item.rank for item in items if key == item.size), -1) for key in wanted],
    )


def test_scans_with_keys_that_collide_and_repeat():
    native, random = natively(scans, [NUMBERS, NUMBERS]), Random(1)
    keys = [low + (high << 14) for low in (0, 1, 16383) for high in range(-3, 4)]
    for _ in range(300):
        args = [random.choices(keys, k=random.randrange(12)) for _ in range(2)]
        assert native(*args) == scans(*args)


def test_a_table_forgets_its_keys_when_the_epochs_come_round():
    def counting(laps):
        hits = 0
        for lap in range(laps):
            keys = [key for key in range(lap % 16383, 1)] + [-9]  # noqa: C416
            hits += sum(1 for key in (0, 1, 2)[lap % 2 :] if key in keys)
            hits += sum(1 for key in range(3) if key in keys)
        return hits

    assert natively(counting, [INT])(40_000) == counting(40_000) > 0


def resorting(sizes, moves):
    """One sort meets the same records many times: reordered, repeated, dropped and replaced."""
    items, ranks = [Item(size, at) for at, size in enumerate(sizes)], []
    for move in moves:
        at = move % len(items)
        if move % 5 == 0:
            items = items[at:] + items[:at]
        elif move % 5 == 1:
            items = [*items[:at], Item(move % 7, 1000 + move), *items[at + 1 :]]
        shown = items + items[:2] if move % 5 == 2 else items[at:] if move % 5 == 3 else items
        sign = -1 if move % 11 == 0 else 1
        ranks.append([item.rank for item in sorted(shown, key=lambda item: sign * item.size)])
    return ranks


def test_sorts_from_the_last_order_are_stable():
    native, random = natively(resorting, [NUMBERS, NUMBERS], optimise=True), Random(2)
    for length in (1, 2, 3, 9, 30, 200, 5, 120):
        args = [random.choices(range(12), k=length), random.choices(range(1000), k=60)]
        assert native(*args) == resorting(*args)


def test_a_filtered_list_that_one_loop_reads_is_not_made():
    def first_odd(numbers):
        odd = [number for number in numbers if number % 2]
        for number in odd:
            if number > 4:
                return number
        return 0

    program = lower(first_odd, [NUMBERS])
    fuse(program)
    assert sum(isinstance(each, Loop) for each in walk([program.body])) == 1
    native = natively(first_odd, [NUMBERS])
    assert [native(numbers) for numbers in ([], [6, 3], [6, 3, 8, 7, 9])] == [0, 0, 7]
