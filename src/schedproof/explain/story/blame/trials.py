"""A line is blamed only if the tick, run again with that line going the other way, says so."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from schedproof.explain.story.blame import wording
from schedproof.explain.story.blame.job_records import JobRecords
from schedproof.explain.story.blame.probes import install
from schedproof.explain.story.blame.recorder import Enough, Ordering, Recorder, Site, Test
from schedproof.explain.story.blame.sealed import in_a_copy, seal
from schedproof.explain.story.causes import Cause, cause_of
from schedproof.explain.story.data import Blame, BlameKind
from schedproof.explain.story.executed_lines import code_of
from schedproof.explain.story.facts import RunFacts
from schedproof.explain.story.starvation import victims_of
from schedproof.explain.story.tick_replay import Round
from schedproof.project.external.command import CommandPolicy
from schedproof.project.external.conformance import own_policy
from schedspec import Decision, Grant, Job
from schedspec.properties.timeliness import BrokenPromise, MissedDeadline, WaitedTooLong

_MOST_TICKS = 4
_MOST_TRIALS = 60
"""For the tests of one tick, and again for its orderings."""


def blames_of(facts: RunFacts, policy: Any) -> tuple[Blame, ...]:
    """What put the victim behind and what passed it over, in the one tick that shows most."""
    victims = victims_of(facts)
    is_python = policy and not isinstance(own_policy(policy), CommandPolicy)
    if not is_python or not victims or not (ticks := _telling_ticks(facts, victims[0])):
        return ()

    def search() -> tuple[Blame, ...]:
        recorder = Recorder(JobRecords({}))
        trials = [_Trials(facts, policy, tick, victims[0], recorder) for tick in ticks]
        answers: list[set[int]] = []
        install(recorder, lambda: answers.extend(each.chosen() for each in trials))
        switch = seal()
        found = (each.blames(answer, switch) for each, answer in zip(trials, answers, strict=True))
        return max(found, key=len)

    return in_a_copy(search) or ()


def _telling_ticks(facts: RunFacts, victim: Job) -> list[Round]:
    breach = facts.rounds[-1].breach if facts.rounds else None
    is_of_one_tick = breach and not isinstance(
        breach, WaitedTooLong | BrokenPromise | MissedDeadline
    )
    ticks = facts.loop or (facts.rounds[-1:] if is_of_one_tick else facts.rounds[::-1])
    ticks = [t for t in ticks if t.asked and t.decided and not t.refused and victim in t.waiting]

    def interest(tick: Round) -> tuple[bool, ...]:
        fits = cause_of(tick, victim) is Cause.PASSED_OVER
        return fits, victim in tick.evicted, bool(tick.started)

    return sorted(ticks, key=interest, reverse=True)[:_MOST_TICKS]


class _Trials:
    def __init__(
        self, facts: RunFacts, policy: Any, tick: Round, victim: Job, recorder: Recorder
    ) -> None:
        self._policy, self._tick, self._victim, self._recorder = policy, tick, victim, recorder
        self._name = facts.name(victim)
        self._records = JobRecords({job: facts.name(job) for job in tick.view.jobs})

    def chosen(self) -> set[int]:
        """The jobs to which the policy gives all that they need."""
        policy, memory = own_policy(self._policy), self._tick.moment.before.memory
        if policy is not self._policy and memory is not None:
            memory = memory[0]  # the other half is that of the policy which it is compared with
        answer = policy(self._tick.view, **({} if memory is None else {"memory": memory}))
        run = answer.run if isinstance(answer, Decision) else answer
        grants = (each if isinstance(each, Grant) else Grant(each, each.need) for each in run)
        return {grant.job.id for grant in grants if grant.gpus >= grant.job.need}

    def blames(self, answer: set[int], switch: Callable[[bool], None]) -> tuple[Blame, ...]:
        """`answer` is what the policy chose before it had probes."""
        self._recorder.records, self._switch = self._records, switch
        for _ in range(2):  # the first run shows which of the user's records can be trusted
            self._recorder.start()
            if self._victim.id in answer or self.chosen() != answer:
                return ()
        choices = self._recorder.choices
        found = [next(search(choices), None) for search in (self._orderings, self._tests)]
        return tuple(filter(None, found))

    def _is_chosen(self, *turn: Any) -> bool:
        self._recorder.start(*turn)
        self._switch(True)
        try:
            with suppress(Exception, SystemExit, Enough):
                return self._victim.id in self.chosen()
            return False
        finally:
            self._switch(False)

    def _is_in_service(self, site: Site) -> bool:
        """The class that a model names as its service may only wrap the user's scheduler."""
        entry, code = code_of(self._policy), site.function
        if entry is None or entry.co_name != "schedule" or entry.co_filename != code.co_filename:
            return False
        return code.co_qualname.startswith(entry.co_qualname.removesuffix("schedule"))

    def _orderings(self, choices: list[Test | Ordering]) -> Iterator[Blame]:
        """Moves the victim up, or else an item that is no job, such as its tenant or its level."""
        moves = [
            (index, each, item, ahead)
            for whose in (self._name, None)
            for index, each in reversed(list(enumerate(choices)))
            if isinstance(each, Ordering)
            for item, job in enumerate(each.jobs)
            if job == whose
            for ahead in reversed(range(item))
            if ahead < 3 or item - ahead < 3
        ]
        moves.sort(key=lambda move: self._is_in_service(move[1].site))
        for index, ordering, item, ahead in moves[:_MOST_TRIALS]:
            if self._is_chosen(index, (item, ahead)):
                text = wording.of_ordering(ordering, ahead, item, self._name, self._records)
                yield wording.blame(BlameKind.BEHIND, self._tick, self._name, ordering.site, text)

    def _tests(self, choices: list[Test | Ordering]) -> Iterator[Blame]:
        tests = [(index, each) for index, each in enumerate(choices) if isinstance(each, Test)]
        met = {test.site for _, test in tests if [*test.about] == [self._name]}
        wraps = not all(self._is_in_service(test.site) for _, test in tests)

        def is_news(test: Test) -> bool:
            return [*test.about] == [self._name] and test.site not in met

        def is_suspect(test: Test) -> bool:
            if self._name not in test.about and test.site in met:
                return False  # the victim had its own turn at that test
            # That it is not running yet is no reason, nor is an adapter's look at the outcome.
            is_idle = "running" in test.site.code or (wraps and self._is_in_service(test.site))
            return test.is_numeric or (self._name in test.reads and not is_idle)

        suspects = [(index, test) for index, test in reversed(tests) if is_suspect(test)]
        suspects.sort(key=lambda each: (self._is_in_service(each[1].site), not each[1].is_numeric))
        for index, test in suspects[:_MOST_TRIALS]:
            kind = None
            if (self._name in test.about or not test.about) and self._is_chosen(index):
                kind = BlameKind.PASSED_OVER
            elif self._name not in test.about:
                self._is_chosen(index, (0, 0), is_news)
                kind = BlameKind.NOT_REACHED if self._recorder.arrived else None
            if kind:
                yield wording.blame(kind, self._tick, self._name, test.site, wording.of_test(test))
