"""The far side of a cluster: a process beside each Dask thread, which forks for each task.

A Dask worker has threads and serves others too. It must not fork, change folder or import users'
code, and a policy that hangs or takes all memory must not take it along.
"""

import os
import pickle
import select
import signal
import subprocess
import sys
import tempfile
import threading
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from schedproof.kernel.resources import usable_memory
from schedproof.project.cluster.mirror import Mirror, packed
from schedproof.project.runner.workers import Loss, Workers

_IDLE_SECONDS = 120
_agents: dict[str, dict[int, "subprocess.Popen[bytes]"]] = defaultdict(dict)


@dataclass(frozen=True)
class Shipment:
    """What all the tasks of one run share."""

    run: str
    folder: str
    """The user's current folder."""
    files: dict[str, bytes]
    memory_limit: int | None
    prepare: bytes


def perform(shipment: Shipment, request: bytes) -> tuple[bytes, dict[str, bytes]]:
    """On a Dask thread. Gives the packed answer, and the files that the task wrote."""
    agents, thread = _agents[shipment.run], threading.get_ident()
    agent = agents.get(thread)
    try:
        if agent is None or agent.poll() is not None:
            command = [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"]
            agent = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
            agents[thread] = agent
            _send(shipment, agent.stdin)
        _send(request, agent.stdin)
        assert agent.stdout is not None
        reply: tuple[bytes, dict[str, bytes]] = pickle.load(agent.stdout)
    except (OSError, EOFError, ValueError, pickle.UnpicklingError):
        return packed(Loss("", "its process on the cluster died", died=True)), {}
    return reply


def dismiss(run: str) -> None:
    for agent in list(_agents.pop(run, {}).values()):
        agent.terminate()
        agent.wait()
        for pipe in (agent.stdin, agent.stdout):
            with suppress(OSError):
                assert pipe is not None
                pipe.close()


def serve() -> None:
    """Answers requests until it is dismissed, or has had none for a while."""
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    shipment: Shipment = pickle.load(requests)
    with tempfile.TemporaryDirectory(prefix="schedproof-") as root, suppress(EOFError):
        mirror = Mirror(Path(root), shipment.files)
        mirror.place(shipment.folder).mkdir(parents=True, exist_ok=True)
        os.chdir(mirror.place(shipment.folder))
        limit = min(shipment.memory_limit or sys.maxsize, usable_memory())
        if prepare := mirror.unpacked(shipment.prepare):
            prepare()
        while True:
            work, task = mirror.unpacked(pickle.load(requests))
            with Workers[Any](limit) as workers:
                workers.start(task, work)
                while not (finished := workers.collect()):
                    pass
            _send((mirror.packed(finished[0][1]), mirror.take_written()), replies)
            if not select.select([requests], [], [], _IDLE_SECONDS)[0]:
                return


def _send(message: object, pipe: IO[bytes] | None) -> None:
    assert pipe is not None
    pickle.dump(message, pipe)
    pipe.flush()
