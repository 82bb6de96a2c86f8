"""Runs tasks on this machine's cores or on a Dask cluster, each in a process of its own."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Protocol, TypeVar

from schedproof.inputs import BadInput
from schedproof.kernel.findings import InternalFault
from schedproof.kernel.resources import usable_cores, usable_memory
from schedproof.project.runner.workers import Crash, Link, Loss, Workers

T = TypeVar("T")
A = TypeVar("A")
ShowProgress = Callable[[int, int, Sequence[str]], None]
"""Is told how many tasks are done, how many there are, and what is running."""


def show_nothing(done: int, total: int, activities: Sequence[str]) -> None:
    pass


class Running(Protocol):
    task: Any
    stage: str
    progress: str


class Site(Protocol):
    """Where tasks run: `Workers` or a `Cluster`."""

    @property
    def running(self) -> Sequence[Running]: ...

    def start(self, task: Any, work: Callable[[Any, Link], Any]) -> None: ...

    def collect(self) -> list[tuple[Any, Any]]: ...


@dataclass(frozen=True)
class _Numbered:
    index: int
    task: Any
    deaths: int = 0


class Executor:
    def __init__(self, site: Site, slots: int) -> None:
        self.slots = slots
        """How many tasks run at once."""
        self._site = site

    def map(
        self,
        work: Callable[[T, Link], A],
        tasks: Iterable[T],
        show: ShowProgress = show_nothing,
        label: Callable[[T], str] = str,
        if_lost: Callable[[T, Loss], A] | None = None,
    ) -> list[A]:
        """The answers, in the order of the tasks."""
        answers = dict(self.each(work, tasks, show, label, if_lost))
        return [answers[index] for index in range(len(answers))]

    def each(
        self,
        work: Callable[[T, Link], A],
        tasks: Iterable[T],
        show: ShowProgress = show_nothing,
        label: Callable[[T], str] = str,
        if_lost: Callable[[T, Loss], A] | None = None,
    ) -> Iterator[tuple[int, A]]:
        """Each task's index and answer, as it ends. A task's `BadInput` is raised here.

        `if_lost` answers for a task whose worker did not. Without it that is bad input too.
        """
        waiting = deque(_Numbered(index, task) for index, task in enumerate(tasks))
        attempt = partial(_answer_or_refusal, work)
        for each, answer in self.drain(attempt, waiting, show, lambda each: label(each.task)):
            if isinstance(answer, Loss) and answer.died and not each.deaths:
                waiting.appendleft(_Numbered(each.index, each.task, deaths=1))
            elif isinstance(answer, Loss) and if_lost:
                yield each.index, if_lost(each.task, answer)
            elif isinstance(answer, Loss):
                raise BadInput(None, f"{label(each.task)} gave no answer: {answer.cause}")
            elif isinstance(answer, Crash):
                raise InternalFault(f"{label(each.task)}: {answer.traceback}")
            elif isinstance(answer, BadInput):
                raise answer
            else:
                yield each.index, answer

    def drain(
        self,
        work: Callable[[T, Link], A],
        waiting: deque[T],
        show: ShowProgress = show_nothing,
        label: Callable[[T], str] = str,
    ) -> Iterator[tuple[T, A | Loss | Crash]]:
        """Take tasks from the left until there are none. The caller may add some meanwhile."""
        site, done = self._site, 0
        while waiting or site.running:
            while waiting and len(site.running) < self.slots:
                site.start(waiting.popleft(), work)
            for task, answer in site.collect():
                done += not isinstance(answer, Loss)
                yield task, answer
            activities = [
                f"{label(each.task)}: {each.stage} {each.progress}".rstrip(": ")
                for each in site.running
            ]
            show(done, done + len(waiting) + len(activities), activities)


@contextmanager
def executor(
    cluster: str | None = None,
    workers: int | None = None,
    *,
    files: Iterable[Path] = (),
    outputs: Iterable[Path] = (),
    memory_limit: int | None = None,
    prepare: Callable[[], object] | None = None,
) -> Iterator[Executor]:
    """On the Dask scheduler at `cluster`, or else here. Leaving stops whatever still runs.

    On a cluster, work, tasks and answers must be picklable. There a task sees copies of `files`,
    to which every `Path` in it leads, and what it writes below `outputs` is brought back.
    `memory_limit` is in bytes, for one task. `prepare` is called once in each process that
    tasks are forked from, so that they inherit what it imports or compiles.
    """
    if cluster is None:
        if prepare:
            prepare()
        with Workers[Any](memory_limit or usable_memory()) as local:
            yield Executor(local, workers or usable_cores())
        return
    from schedproof.project.cluster.client import Cluster

    with Cluster(cluster, files, outputs, memory_limit, prepare) as remote:
        yield Executor(remote, workers or remote.threads)


def _answer_or_refusal(work: Callable[[Any, Link], A], each: _Numbered, link: Link) -> A | BadInput:
    try:
        return work(each.task, link)
    except BadInput as error:
        return BadInput(error.path, error.message, error.line)
