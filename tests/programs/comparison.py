"""The rule for every generated program: it is refused, or each back end does what CPython does."""

import contextlib
import dataclasses
import inspect
import io
import math
from collections import Counter
from random import Random

from any_size.meaning import Meaning
from any_size.proving import prove
from native_calls import GAVE_UP, native_call
from programs.generator import PARAMS, inputs, outcome, plain
from programs.modules import generate_module, subject_of
from schedproof.kernel.induction.claims import Claim
from schedproof.kernel.induction.conditions.summaries import evaluate
from schedproof.kernel.ir import Unsupported
from schedproof.kernel.ir.interpreter import NoAnswer, Raised, interpret
from schedproof.kernel.logic.certificate import ask_cvc5
from schedproof.kernel.logic.values import Symbols
from schedproof.kernel.python import lower
from schedproof.kernel.python.hints import type_of_hint
from schedproof.kernel.python.value_types import has_type
from symbolic_calls import INEXACT, Symbolic

RUNS = 10
QUICK_SEEDS = range(1500)


class Mismatch(AssertionError):
    seed: int


@dataclasses.dataclass(frozen=True)
class Case:
    args: tuple
    expected: object
    """A value, or the class of an exception."""


def _interpreted(program):
    def call(*args):
        try:
            return interpret(program, args)
        except Raised as raised:
            return raised.error
        except NoAnswer:
            return GAVE_UP

    return call


def _bounded(program):
    symbolic = Symbolic(program)

    def call(*args):
        found = symbolic.by_substitution(args)
        return GAVE_UP if found is INEXACT else found

    return call


def _summarised(program):
    """The formula that the any-size prover reasons about. It does not tell exceptions apart."""
    symbols = Symbols()
    params = [symbols.unknown(each.type, symbols.name("input")) for each in program.params]
    result, is_defined = evaluate(program, params, symbols, math.inf)

    def call(*args):
        meaning = Meaning()
        for param, term, value in zip(program.params, params, args, strict=True):
            meaning.give(param.type, term, value)
        return meaning.python(program.result.type, result) if meaning.of(is_defined) else GAVE_UP

    return call


BACK_ENDS = {
    "interpreter": _interpreted,
    "native": native_call,
    "bounded": _bounded,
    "summary": _summarised,
}


def compare(seeds, back_ends=tuple(BACK_ENDS), proofs=True):
    """Raises `Mismatch`. Counts what was accepted, by subject, and compared, by back end."""
    seen = Counter()
    for seed in seeds:
        generated = generate_module(seed)
        try:
            with contextlib.redirect_stdout(io.StringIO()):
                done = compare_module(generated, Random(seed), back_ends, proofs)
        except Exception as error:
            error.seed = seed
            error.add_note(f"seed {seed}\n{generated.source}")
            raise
        seen.update(done, **{"programs": 1, subject_of(seed): done["accepted"]})
    return seen


def compare_module(generated, random, back_ends=tuple(BACK_ENDS), proofs=True):
    function = generated.function
    try:
        types = [*PARAMS, *map(type_of_hint, function.__annotations__.values())]
        program = lower(function, types)
    except Unsupported:
        return Counter()
    seen = Counter(accepted=1)
    cases = list(_cases(generated, types, random))
    for name in back_ends:
        with contextlib.suppress(Unsupported):
            call = BACK_ENDS[name](program)
            for case in cases:
                if (found := call(*case.args)) is not GAVE_UP:
                    seen[name] += 1
                    if plain(found) != plain(case.expected):
                        told = f"{plain(found)}, and CPython {plain(case.expected)}"
                        raise Mismatch(f"on {plain(case.args[:3])}, {name} gives {told}")
    if proofs and len(types) == len(PARAMS):
        with contextlib.suppress(Unsupported):
            _prove(function, cases[0], seen)
    return seen


def _cases(generated, types, random):
    for _ in range(RUNS):
        args = inputs(random)
        if generated.argument:
            args += (outcome(generated.argument, args),)
        if all(map(has_type, args, types)):
            yield Case(args, outcome(generated.function, args))


def claim_about_a_run(function, args, conclusions):
    one, two, truth, numbers, items, optional, member = args

    def these_inputs(a, b, flag, given, stock, maybe, color):
        scalars = a == one and b == two and flag == truth and maybe == optional and color is member
        return scalars and given == numbers and stock == items

    params = dict(zip(inspect.signature(function).parameters, PARAMS, strict=True))
    return Claim(function, params, [these_inputs], conclusions=conclusions)


def _is_data(value):
    if type(value) in (tuple, list):
        return all(map(_is_data, value))
    return type(value) in (int, bool, type(None))


def _prove(function, case, seen):
    """A false claim about the run is not proved, and cvc5 upholds the proof of a true one."""
    expected = case.expected

    def another_result(result):
        return result != expected

    def this_result(result):
        return result == expected

    raises = isinstance(expected, type) and issubclass(expected, BaseException)
    if not raises and not _is_data(expected):
        return
    if prove(claim_about_a_run(function, case.args, [] if raises else [another_result])).proved:
        raise Mismatch(f"on {case.args} it is proved that the outcome is not {expected}")
    seen["not proved"] += 1
    if not raises and (true := prove(claim_about_a_run(function, case.args, [this_result]))).proved:
        answers = {ask_cvc5(each.script) for each in true.obligations}
        if "sat" in answers:
            raise Mismatch(f"on {case.args} cvc5 rejects the proof of the outcome {expected}")
        seen["rechecked"] += answers == {"unsat"}
