"""What a policy does that decides how it must be simulated."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from schedproof.kernel.cpython.objects.frozen import NOT_COMPILED
from schedproof.kernel.ir import Const, Let, Op, Program, Unsupported, walk
from schedproof.kernel.ir.cone_of_influence import ConeOfInfluence
from schedproof.kernel.ir.joins import join
from schedproof.kernel.ir.leaves import everything, leaves_of, offset
from schedproof.kernel.ir.taint import Taint
from schedproof.kernel.ir.types import Struct, Type
from schedproof.kernel.python import lower
from schedproof.kernel.python.hints import named_types, type_of_hint
from schedproof.kernel.python.value_types import type_of_value
from schedproof.project.suite.stateful import keeper_in
from schedspec.decision import view_of
from schedspec.events import Submit
from schedspec.records import Decision, Grant, Job, Policy, State
from schedspec.rules import Rules

CLOCKS = ("waited", "age")
"""The fields that grow while a job just waits."""
_MAX_WIDENINGS = 12


class Traits(NamedTuple):
    reads_clocks: bool
    names_wake_ups: bool
    makes_jobs: bool = True
    """It may answer with other records than those of its view, such as edited copies."""

    @property
    def needs_polling(self) -> bool:
        return self.reads_clocks and not self.names_wake_ups


def traits_of(
    policy: Policy, rules: Rules, initial: State, requests: Sequence[Submit] = ()
) -> Traits:
    """From the IR. Raises `Unsupported`."""
    if keeper_in(policy):
        raise Unsupported(NOT_COMPILED)
    jobs = type_of_hint(tuple[Job, ...], named=named_types(requests))
    memory = type_of_value(initial.memory)
    nodes, leases = (type_of_hint(State.__annotations__[name]) for name in ("nodes", "leases"))
    for _ in range(_MAX_WIDENINGS):
        program = lower(_outcome(policy, rules, initial), [jobs, nodes, leases, memory])
        if not isinstance(program.result.type, Struct):
            raise Unsupported("the policy never gives a decision")
        wider = join(memory, _last(program.result.type))
        if wider == memory:
            makes_jobs = initial.memory is not None or _makes_jobs(program)
            return Traits(_reads_clocks(program), _names_wake_ups(program), makes_jobs)
        memory = wider
    raise Unsupported("the type of the policy's memory keeps growing")


def _outcome(policy: Policy, rules: Rules, initial: State) -> Callable[..., Any]:
    """All that the machine takes from an answer. The wake-up is first, and the memory last."""

    def outcome(jobs: Any, nodes: Any, leases: Any, memory: Any) -> Any:
        view = view_of(replace(initial, jobs=jobs, nodes=nodes, leases=leases), rules)
        answer = policy(view) if initial.memory is None else policy(view, memory=memory)
        if not isinstance(answer, Decision):
            return 0, [_share(each) for each in answer], (), memory
        kept = memory if initial.memory is None or answer.memory is None else answer.memory
        return answer.wake_after, [_share(each) for each in answer.run], answer.leases, kept

    return outcome


def _share(named: Job | Grant) -> tuple[int, int]:
    return (named.job.id, named.gpus) if isinstance(named, Grant) else (named.id, 0)


def _last(type_: Any) -> Type:
    last: Type = type_.fields[-1]
    return last


def _reads_clocks(program: Program) -> bool:
    """What goes into the memory counts only if a later call reads it there."""
    demand, result = ConeOfInfluence(program), program.result.type
    jobs, *_, memory = program.params
    start, recalled = offset(result, 3), -1
    while recalled != demand.of(memory):
        recalled = demand.of(memory)
        is_alike = _last(result) == memory.type
        demand.ask((1 << start) - 1 | recalled << start if is_alike else everything(result))
    leaves = enumerate(leaves_of(jobs.type))
    return any(leaf.field in CLOCKS and demand.of(jobs) >> bit & 1 for bit, leaf in leaves)


def _makes_jobs(program: Program) -> bool:
    made = [
        let.target.type
        for let in walk([program.body])
        if isinstance(let, Let) and let.op is Op.MAKE
    ]
    return any(isinstance(type_, Struct) and issubclass(type_.cls, Job) for type_ in made)


def _names_wake_ups(program: Program) -> bool:
    """Whether anything but the constant 0 can reach `wake_after`."""

    def is_other(constant: Const) -> int:
        return int(constant.value != 0)

    inputs = {param: [1] * len(leaves_of(param.type)) for param in program.params}
    return bool(Taint(program, inputs, lambda let, _: 1, is_other).of(program.result)[0])
