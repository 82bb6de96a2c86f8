"""Runs tasks on an existing dask.distributed cluster, whose workers need not share our files."""

import os
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any, Self

from schedproof.inputs import BadInput, read_bytes, write_output
from schedproof.project.cache.installation import source_digest
from schedproof.project.cluster import agent
from schedproof.project.cluster.mirror import full, packed, unpacked
from schedproof.project.runner.workers import Link, Loss

MAX_SHIPPED_BYTES = 256 << 20
_CONNECT_SECONDS = 10
_WORKERLESS_SECONDS = 60
_POLL_SECONDS = 0.1


@dataclass
class _Sent:
    task: Any
    future: Any
    stage: str = ""
    progress: str = ""


class Cluster:
    def __init__(
        self,
        address: str,
        files: Iterable[Path],
        outputs: Iterable[Path],
        memory_limit: int | None,
        prepare: Callable[[], object] | None,
    ) -> None:
        self.running: list[_Sent] = []
        self.threads = 0
        self._address = address
        self._outputs = [Path(full(folder)) for folder in outputs]
        self._run = os.urandom(8).hex()
        self._shipment = agent.Shipment(
            self._run, full(Path()), _contents(files), memory_limit, packed(prepare)
        )
        self._ended = threading.Event()
        self._attended = time.monotonic()

    def __enter__(self) -> Self:
        try:
            distributed = import_module("distributed")
        except ImportError:
            message = "--cluster needs Dask. Install schedproof with its extra, [dask]."
            raise BadInput(None, message) from None
        try:
            self._client = distributed.Client(
                self._address, timeout=_CONNECT_SECONDS, set_as_default=False
            )
        except (OSError, ValueError, TypeError, RuntimeError) as error:
            raise self._trouble(f"cannot be reached: {error}") from None
        try:
            self._inspect_workers()
            # As a task's result, unlike scattered data, it outlives the worker that holds it.
            self._shipped = self._client.submit(
                _itself, [self._shipment], key=f"schedproof-files-{self._run}"
            )
        except BaseException:
            self._client.close()
            raise
        return self

    def __exit__(self, *exception: object) -> None:
        with suppress(Exception):
            self._client.cancel([sent.future for sent in self.running])
            self._client.run(agent.dismiss, self._run, on_error="ignore")
        self._client.close()

    def start(self, task: Any, work: Callable[[Any, Link], Any]) -> None:
        future = self._client.submit(
            agent.perform,
            self._shipped,
            packed((work, task)),
            key=f"schedproof-{os.urandom(8).hex()}",
            workers=self._workers,
        )
        future.add_done_callback(lambda _: self._ended.set())
        self.running.append(_Sent(task, future))

    def collect(self) -> list[tuple[Any, Any]]:
        self._ended.wait(_POLL_SECONDS)
        self._ended.clear()
        done = [sent for sent in self.running if sent.future.done()]
        for sent in done:
            self.running.remove(sent)
        self._require_workers()
        return [(sent.task, self._answer(sent.future)) for sent in done]

    def _answer(self, future: Any) -> Any:
        try:
            answer, written = future.result()
        except Exception as error:
            return Loss("", f"the cluster lost it: {type(error).__name__}: {error}", died=True)
        for name, data in written.items():
            path = Path(full(Path(name)))
            if any(path.is_relative_to(folder) for folder in self._outputs):
                write_output(path, data)
        return unpacked(answer)

    def _inspect_workers(self) -> None:
        """Only the workers seen here get tasks: one that joins later may run other code."""
        try:
            self._client.wait_for_workers(1, timeout=_WORKERLESS_SECONDS)
        except TimeoutError:
            raise self._trouble(f"has had no worker for {_WORKERLESS_SECONDS} s") from None
        try:
            digests = self._client.run(source_digest)
        except Exception as error:
            raise self._trouble(f"needs schedproof on every worker: {error}") from None
        ours = source_digest()
        if others := sorted(worker for worker, digest in digests.items() if digest != ours):
            raise self._trouble(f"has another version of schedproof on its worker {others[0]}")
        self._workers = sorted(digests)
        self.threads = sum(self._client.nthreads().values())

    def _require_workers(self) -> None:
        if self._client.status != "running":
            raise self._trouble("is gone")
        if time.monotonic() - self._attended < _CONNECT_SECONDS:
            return
        self._attended = time.monotonic()
        if not set(self._client.nthreads()).intersection(self._workers):
            raise self._trouble("has lost all the workers that it had")

    def _trouble(self, what: str) -> BadInput:
        return BadInput(None, f"the cluster at {self._address} {what}")


def _itself(boxed: list[agent.Shipment]) -> agent.Shipment:
    return boxed[0]


def _contents(files: Iterable[Path]) -> dict[str, bytes]:
    contents: dict[str, bytes] = {}
    room = MAX_SHIPPED_BYTES
    for path in files:
        if full(path) not in contents:
            contents[full(path)] = read_bytes(path, MAX_SHIPPED_BYTES)
            room -= len(contents[full(path)])
        if room < 0:
            limit = f"{MAX_SHIPPED_BYTES >> 20} MiB"
            raise BadInput(path, f"with it, the files for the cluster pass the limit of {limit}")
    return contents
