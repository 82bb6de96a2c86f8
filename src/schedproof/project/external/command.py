"""A policy that asks another program."""

import os
import shlex
from collections.abc import Mapping, Sequence
from functools import partial
from inspect import Parameter, Signature
from pathlib import Path
from typing import Any, NoReturn, Self

from schedproof.kernel.cpython.failure import MachineFault
from schedproof.project.external.messages import Terms, decision, hello
from schedproof.project.external.process import Misbehaviour, Process, excerpt
from schedspec import Decision, View

_ASKED_TWICE = 200
_REMEMBERED_BYTES = 32 << 20
_ENTRY_BYTES = 150


class CommandPolicy:
    """A context manager. Once the command has misbehaved, each call raises, and so does leaving."""

    why_not_compiled = "the policy is a command, so there is no source to compile or to prove"

    def __init__(self, words: Sequence[str], folder: Path, params: Mapping[str, Any]) -> None:
        self.__name__ = shlex.join(words)
        self._words, self._folder, self._hello = words, folder, hello(params)
        self._process: Process | None = None
        self._terms: Terms | None = None
        self.fault: MachineFault | None = None
        self._answers: dict[bytes, bytes] = {}
        self._room = _REMEMBERED_BYTES

    @property
    def terms(self) -> Terms:
        assert self._terms is not None
        return self._terms

    def __enter__(self) -> Self:
        self._ask(None)
        parameters = [Parameter("view", Parameter.POSITIONAL_ONLY)]
        if self.terms.memory is not None:
            first = self.terms.memory
            parameters.append(Parameter("memory", Parameter.KEYWORD_ONLY, default=first))
        self.__signature__ = Signature(parameters)
        return self

    def __exit__(self, kind: type[BaseException] | None, *rest: object) -> None:
        self._stop(politely=kind is None)
        if self.fault and kind is None:
            raise self.fault

    def __call__(self, view: View, *, memory: str | None = None) -> Decision:
        question = self.terms.question(view, memory)
        line = self._ask(question)
        try:
            read = partial(self.terms.answer, memory=memory)
            answer = read(line)
            earlier = self._answers.get(question)
            if earlier is None and len(self._answers) < _ASKED_TWICE:
                earlier, line = line, self._ask(question)
            if earlier not in (None, line) and read(earlier) != read(line):
                raise Misbehaviour(
                    f"is not deterministic: it answered {excerpt(earlier)} and then {excerpt(line)}"
                    ' to one view. What it keeps between views belongs in "memory"'
                )
        except Misbehaviour as error:
            self._fail(error, question)
        if self._room > 0 and question not in self._answers:
            self._answers[question] = line
            self._room -= len(question) + len(line) + _ENTRY_BYTES
        return decision(answer, view)

    def _ask(self, question: bytes | None) -> bytes:
        """With no question, it only makes sure that the command runs."""
        if self.fault:
            raise self.fault
        asked = self._hello
        try:
            if self._process is None or self._process.owner != os.getpid():
                self._start()
            assert self._process is not None
            if question is None:
                return b""
            asked = question
            self._process.refuse_leftovers()
            return self._process.exchange(question)
        except Misbehaviour as error:
            self._fail(error, asked)
        except BaseException:
            # An interruption may leave an answer on its way, so the next question starts afresh.
            self._stop()
            raise

    def _start(self) -> None:
        self._stop()
        self._process = Process(self._words, self._folder)
        terms = Terms.of(self._process.exchange(self._hello))
        if self._terms not in (None, terms):
            raise Misbehaviour(
                "is not deterministic: its handshake differs from one run to the next"
            )
        self._terms = terms

    def _fail(self, error: Misbehaviour, question: bytes) -> NoReturn:
        lines = [f"the command `{self.__name__}` {error}"]
        if self._process is not None:
            lines.append(f"  it was sent: {excerpt(question, 600)}")
            lines += [f"  on standard error: {line}" for line in self._process.last_errors()]
        self.fault = MachineFault("\n".join(lines))
        self._stop()
        raise self.fault from None

    def _stop(self, *, politely: bool = False) -> None:
        process, self._process = self._process, None
        if process is not None:
            process.stop(politely=politely)
