"""What is said in version 1 of the protocol. docs/reference/protocol.md describes it."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields
from enum import Enum
from operator import index
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import UNSET, Meta, Struct

from schedproof.inputs import nearest
from schedproof.kernel.cpython.reach.contents import recorded_fields
from schedproof.project.external.process import Misbehaviour, excerpt
from schedspec import Decision, Grant, Job, Lease, NotLive, View
from schedspec.named import names_in
from schedspec.words import counted

VERSION = 1
FIELDS = tuple(field.name for field in fields(Job) if field.name != "id")
COUNTERS = ("waited", "age")

T = TypeVar("T")
_Count = Annotated[int, Meta(ge=0, le=10**18)]


class CommandError(Exception):
    """The command said that it cannot decide, as a Python policy would by raising."""


class _Versioned(Struct):
    protocol: int


class _Greeting(Struct, forbid_unknown_fields=True):
    protocol: int
    reads: list[str]
    caps: dict[str, _Count] | None = None
    memory: Any = None


class _Grant(Struct, forbid_unknown_fields=True):
    job: int
    gpus: int


class _Lease(Struct, forbid_unknown_fields=True):
    job: int
    node: int
    gpus: int


class _Answer(Struct, forbid_unknown_fields=True):
    # Go writes an empty list as null.
    run: list[int | _Grant] | msgspec.UnsetType | None = UNSET
    memory: Any = UNSET
    wake_after: _Count = 0
    leases: list[_Lease] | None = None
    error: str | None = None


def hello(params: Mapping[str, Any]) -> bytes:
    return msgspec.json.encode({"protocol": VERSION, "params": params}) + b"\n"


@dataclass(frozen=True)
class Terms:
    """What a command declared in the handshake."""

    reads: tuple[str, ...]
    caps: Mapping[str, int]
    memory: str | None
    """As JSON text, which is immutable and can be compared."""

    @classmethod
    def of(cls, line: bytes) -> "Terms":
        example = '{"protocol": 1, "reads": ["need", "running"]}'
        version = _decoded(line, _Versioned, example).protocol
        if version != VERSION:
            raise Misbehaviour(f"speaks protocol {version}, and this schedproof speaks {VERSION}")
        greeting = _decoded(line, _Greeting, example)
        for name in greeting.reads:
            if name == "id":
                raise Misbehaviour("asks for 'id'. A job is known by its position in \"jobs\"")
            if name not in FIELDS:
                hint = nearest(name, FIELDS).rstrip(".")
                raise Misbehaviour(f"asks for '{excerpt(name, 60)}', which no job has. {hint}")
        for name in greeting.caps or ():
            if name not in COUNTERS or name not in greeting.reads:
                message = f'only {" and ".join(COUNTERS)} can be, if they are in "reads"'
                raise Misbehaviour(f"caps '{excerpt(name, 60)}', but {message}")
        return cls(tuple(greeting.reads), greeting.caps or {}, _frozen(greeting.memory))

    def question(self, view: View, memory: str | None) -> bytes:
        """Touches no field that was not declared, so the search need not keep the others."""
        jobs = [{name: self._value(job, name) for name in self.reads} for job in view.jobs]
        message: dict[str, Any] = {"gpus": index(view.gpus), "jobs": jobs}
        if view.slots:
            message["slots"] = index(view.slots)
        if view.tenants:
            message["tenants"] = list(map(recorded_fields, view.tenants))
        if view.resources is not None:
            message["resources"] = view.resources._asdict()
        if view.gpu_kinds:
            message["gpu_kinds"] = list(map(asdict, view.gpu_kinds))
        if view.nodes:
            ids = [job.id for job in view.jobs]
            message["nodes"] = [{"gpus": index(n.gpus), "up": bool(n.up)} for n in view.nodes]
            for told, node in zip(
                message["nodes"], view.nodes if view.gpu_kinds else (), strict=False
            ):
                told["kind"] = index(node.kind)
            message["leases"] = [
                {"job": ids.index(each.job), "node": index(each.node), "gpus": index(each.gpus)}
                for each in view.leases
            ]
        if memory is not None:
            message["memory"] = msgspec.Raw(memory)
        return msgspec.json.encode(message) + b"\n"

    def _value(self, job: Job, name: str) -> Any:
        value = getattr(job, name)
        if name in self.caps and value >= self.caps[name]:
            return self.caps[name]
        if value is None or type(value) is int or type(value) is bool:
            return value
        if names_in(value):
            return value._asdict()
        return value.value if isinstance(value, Enum) else index(value)

    def answer(self, line: bytes, memory: str | None) -> _Answer:
        """To a question that had this `memory`."""
        answer = _decoded(line, _Answer, '{"run": [0, 2]}')
        if answer.run is UNSET and answer.error is None:
            raise Misbehaviour(f'answered {excerpt(line)}, which has neither "run" nor "error"')
        kept = memory or self.memory or ""
        has_items = kept.startswith(("[", "{")) and kept not in ("[]", "{}")
        if answer.memory is None and has_items and answer.error is None:
            # Go writes an emptied list so. To keep the old memory would check another program.
            raise Misbehaviour(
                'answered with a "memory" of null, which may mean to keep it or to clear it. '
                "Leave the key out to keep it, or send a value such as []"
            )
        if answer.memory is UNSET:
            answer.memory = None
        if answer.memory is not None and self.memory is None:
            raise Misbehaviour('answered with a "memory", but declared none in the handshake')
        answer.memory = _frozen(answer.memory)
        return answer


def decision(answer: _Answer, view: View) -> Decision:
    def job(position: int) -> Job:
        if not 0 <= position < len(view.jobs):
            jobs = counted(len(view.jobs), "job")
            raise NotLive(f"the command names position {position}, and the view has {jobs}")
        return view.jobs[position]

    if answer.error is not None:
        raise CommandError(answer.error)
    run = [
        job(item) if isinstance(item, int) else Grant(job(item.job), item.gpus)
        for item in answer.run or ()
    ]
    leases = [Lease(job(each.job).id, each.node, each.gpus) for each in answer.leases or ()]
    return Decision(run, answer.memory, answer.wake_after, leases)


def _decoded(line: bytes, kind: type[T], example: str) -> T:
    try:
        return msgspec.json.decode(line, type=kind)
    except msgspec.ValidationError as error:
        problem = f"which is not like {example}: {excerpt(str(error))}"
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        problem = "which is not JSON. Logging belongs on standard error"
    raise Misbehaviour(f"answered {excerpt(line)}, {problem}")


def _frozen(memory: Any) -> str | None:
    return None if memory is None else msgspec.json.encode(memory, order="sorted").decode()
