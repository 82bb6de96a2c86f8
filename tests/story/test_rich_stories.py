"""Stories of the machine's richer features. Each run is written out, so each cause is known."""

from functools import partial

import pytest

from schedproof.explain.html.bars import columns_of
from schedproof.explain.story.data import GpuUse, Span
from schedproof.explain.story.narrator import printed
from schedproof.explain.story.telling import story_of
from schedproof.explain.terminal import Terminal
from schedproof.kernel.replay.judge import judge
from schedspec import (
    Admission,
    Always,
    Breach,
    Cancel,
    Crash,
    Decision,
    Decisions,
    Fail,
    Grant,
    Kind,
    Layout,
    Lease,
    Leases,
    Monitor,
    Preemption,
    Queue,
    Recover,
    Return,
    Rules,
    Scope,
    Submit,
    Tenant,
    base_machine,
)
from schedspec.placement import free_gpus
from schedspec.policies import fcfs, first_fit, pinned_priority, preemptive_priority
from specimens import T, everyone, longest_wait_first, run_of


def tell(policy, property, prefix, loop=None, *, gpus=2, jobs=5, events=(), terms=None, **settings):
    """The scope is just the jobs that the run submits."""
    asks = [Submit(*e) if type(e) is tuple else e for e in (*prefix, *(loop or ()))]
    kinds = [
        Kind(**dict(zip(Kind().columns, ([getattr(a, n)] for n in a.__slots__), strict=True)))
        for a in asks
        if isinstance(a, Submit)
    ]
    extras = {key: settings.pop(key) for key in ("own", "among") if key in settings}
    machine = base_machine(
        policy,
        gpus=gpus,
        scope=Scope(jobs=jobs, kinds=kinds, events=events),
        rules=Rules(**settings),
        also={} if "own" in extras else {property: terms or {}},
        **extras,
    )
    return story_of(machine, judge(machine, property, run_of(machine, prefix, loop)))


def text_of(story):
    return printed(story.to_json(), Terminal(160))


def spreading(view):
    """Starts only one-GPU jobs, each on the emptiest node."""
    run = [job for job in view.jobs if job.running]
    free, leases = free_gpus(view, run), []
    for job in view.jobs:
        if not job.running and job.need == 1:
            leases.append(Lease(job.id, free.index(max(free)), 1))
            free[leases[-1].node] -= 1
            run.append(job)
    return Decision(run, leases=leases)


LOW, MEDIUM, URGENT = Submit(1, 2, pinned=True, slots=1), Submit(1, 1, 1, slots=1), Submit(2, 1, 2)
INVERTED = [LOW, T, URGENT], [MEDIUM, T]
NO_INHERITANCE = partial(pinned_priority, inherit=False)


def test_an_inversion_names_the_whole_chain():
    run = INVERTED
    story = tell(NO_INHERITANCE, "no-starvation", *run, slots=1, among={"priority": [2]})
    assert story.sentence == (
        "Job B waits for ever for 2 GPUs: A, of lower priority, pins 1 GPU and never ends, "
        "because the host slots always go to jobs whose priority lies between the two."
    )
    assert story.ticks()[1].waits_for == (("B", "A"), ("B", "C"), ("A", "C"))
    assert Span(0, 1, GpuUse.STALLS, "A") in story.steps[-1].spans
    assert "A stalls: C has the host slots" in text_of(story)


def test_a_stalled_victim_names_those_behind_it():
    story = tell(NO_INHERITANCE, "no-starvation", *INVERTED, slots=1)
    assert story.sentence.startswith("Job A pins 1 GPU for ever and makes no progress: the host")
    assert story.sentence.endswith("B waits for ever for those GPUs.")


def test_an_unfenced_worker_shows_the_failure_the_lease_and_both_jobs():
    run = [(1, 2), T, Fail(0), T, T, (1, 1), Return(0), T]
    rules = {"nodes": (1, 1), "leases": Leases(fencing=False)}
    story = tell(fcfs, "gang-atomic", run, events=["fail"], **rules)
    assert story.victims == ("B",) and not story.where
    assert story.sentence.endswith("node 0 failed, A's lease expired and node 0 returned.")
    text = text_of(story)
    for words in ("! node 0 fails; A is frozen there", "# A", "a ·|B", "A and B overlap on node 0"):
        assert words in text


def test_a_crash_during_a_grant_and_a_cancellation_are_told():
    run = [(2, 1), (1, 1), Cancel(1), T, Crash(), T, Recover(), T]
    rules = {"nodes": (1, 1), "leases": Leases(reconcile=False)}
    text = text_of(tell(fcfs, "no-leak", run, events=["cancel", "crash"], **rules))
    assert "before that, the scheduler crashed and recovered." in text
    assert "- B is cancelled" in text and "the scheduler is down" in text
    assert "it forgets the unfinished grant to A" in text


def test_a_gang_that_starts_in_part_is_drawn_so():
    story = tell(fcfs, "gang-atomic", [(2, 1), T], nodes=(1, 1), leases=Leases(transactional=False))
    assert "node 0 starts it before its grant is committed" in story.sentence
    assert [span.use for span in story.steps[-1].spans] == [GpuUse.RUNS, GpuUse.STALLS]


def test_fragmentation_is_told_from_a_lack_of_gpus():
    prefix = [(1, 3), (1, 3), T, Submit(2, 1, layout=Layout.ONE_NODE), T]
    story = tell(spreading, "bounded-wait", prefix, gpus=4, nodes=(2, 2), terms={"ticks": 0})
    assert "in tick 2, enough GPUs are idle, but not on one node" in story.sentence
    assert "A· B·" in text_of(story)


def test_a_job_that_no_node_can_hold_is_not_blamed_on_others():
    run = [Submit(3, 1, layout=Layout.ONE_NODE)], [(1, 1), T]
    story = tell(first_fit, "no-starvation", *run, gpus=4, nodes=(2, 2))
    assert "it needs 3 GPUs on one node, the largest node has 2, and nothing" in story.sentence


def test_an_exiting_job_and_the_one_that_waits_for_it():
    run = [(2, 2), T, (2, 1, 1), T]
    terms = {"ticks": {2: 0}}
    story = tell(preemptive_priority, "bounded-wait", run, terms=terms, eviction_delay=1)
    assert story.steps[-1].spans == (Span(0, 2, GpuUse.EXITS, "A"),)
    assert "in tick 2, it is still exiting after an eviction" in story.sentence
    assert "B is chosen, but A is still exiting" in text_of(story)


def test_an_eviction_that_helps_nobody_is_told_so():
    def fickle(view):
        first, last = view.jobs[0], view.jobs[-1]
        return [last if first.running else first]

    rules = {"eviction_delay": 1, "preemption": Preemption.RESTART}
    story = tell(fickle, "no-livelock", [(2, 2), (2, 2), T], [T, T], **rules)
    assert story.sentence.endswith("B never starts, and A is given GPUs again.")


def test_a_wait_is_accounted_for_tick_by_tick():
    def hesitant(view):
        return [job for job in fcfs(view) if job.need == 1]

    story = tell(hesitant, "bounded-wait", [(1, 2), (2, 1), T, T, T], terms={"ticks": 2})
    assert story.sentence.endswith(
        "in ticks 1 and 2, A has GPUs that it needs; in tick 3, it is passed over though it fits."
    )


def test_tenants_show_in_the_sentence_and_in_each_tick():
    run = [(2, 2), T, Submit(1, 1, tenant=1), T]
    story = tell(fcfs, "fair-share", run, tenants=(Tenant(), Tenant()))
    assert "tenant 1 is due 1 GPU and has 0, while A, of another tenant, has 2" in story.sentence
    assert [card.tenant for card in story.jobs] == ["tenant 0", "tenant 1"]
    assert "GPUs by tenant: 2, 0" in text_of(story)


def test_a_missed_deadline_is_not_blamed_on_a_wait_that_made_no_difference():
    hopeless = tell(fcfs, "deadlines", [(2, 1), Submit(1, 2, deadline=1), T])
    assert hopeless.sentence.endswith("and with 2 in all it could never be in time.")
    late = tell(fcfs, "deadlines", [(2, 1), Submit(1, 1, deadline=1), T])
    assert "because in tick 1, A has GPUs that it needs" in late.sentence


def test_a_broken_promise_names_who_went_first():
    admission = Admission(longest=2, queues=(Queue(priority=0, promise=1),))
    run = [(1, 2), T, (2, 1), (3, 1), Submit(1, 2, 1), T, T]
    text = text_of(tell(first_fit, "keeps-promise", run, admission=admission))
    assert "C arrives after it and starts while it waits" in " ".join(text.split())
    assert "promised a wait of at most 1" in text and "x a job is rejected (3 GPUs" in text


def test_a_livelock_has_victims_though_its_property_names_none():
    run = [(2, 2), (2, 2), T], [T, T]
    story = tell(longest_wait_first, "no-livelock", *run, preemption=Preemption.RESTART)
    assert story.victims == ("A", "B") and "evict each other for ever" in story.sentence


def test_a_policy_that_sleeps_is_not_said_to_pass_a_job_over():
    def sleepy(view, memory=0):
        return Decision([], memory=1)

    story = tell(sleepy, "no-starvation", [(1, 1), T], [T], decisions=Decisions.EVENTS)
    assert "the policy is never asked again" in story.sentence
    assert story.steps[-1].taken == () and story.steps[1].taken
    assert "memory: 1" in text_of(story)


def test_too_many_gpus_on_nodes_are_drawn_past_the_edge():
    story = tell(everyone, "capacity", [(3, 1), (2, 1), T], gpus=4, nodes=(2, 2))
    assert "AA AB|B" in text_of(story) and "1 GPU too many" in text_of(story)


class Rude(Breach):
    pass


@pytest.mark.parametrize(
    ("words", "told"), [("{} is in the way", "In tick 1, job A is in the way."), ("{} {", "raises")]
)
def test_a_users_monitor_is_told_in_its_words(words, told):
    def observe(moment, memory):
        raise Rude(words, moment.state.jobs[0].id)

    story = tell(fcfs, "polite", [(1, 1), T], own={"polite": Monitor(Rude, observe)})
    assert told in story.sentence and "test_rich_stories.py" in story.where


def test_a_holder_is_said_to_hold_what_it_does():
    def prefixes(view):
        return [Grant(job, {1600: 512, 1200: 736}[job.need]) for job in view.jobs]

    run = [(1600, 1), (1200, 1), T], [T]
    story = tell(prefixes, "no-starvation", *run, gpus=2047, partial_grants=True)
    assert story.sentence == (
        "Job A waits for ever for 1,600 GPUs, of which it holds 512: B always holds 736 of the "
        "pool's 2,047, and it does not fit in the rest."
    )
    assert "A has 512, B has 736, 799 idle" in text_of(story)


def halves_first(view):
    free, grants = view.gpus, []
    for job in reversed(view.jobs):
        grants.append(Grant(job, min(free, 2 if job.need == 4 == free else job.need)))
        free -= grants[-1].gpus
    return grants


def test_rivals_are_compared_with_the_need_that_the_sentence_gives():
    story = tell(halves_first, "no-starvation", [(4, 1)], [(1, 1), T], gpus=4, partial_grants=True)
    assert story.sentence.startswith("Job A waits for ever for 4 GPUs, of which it holds 3: ")
    assert story.sentence.endswith("overtaken by later jobs that need fewer GPUs.")


def test_an_invariant_of_ones_own_is_not_told_as_a_circular_wait():
    own = {"mine": Always(lambda state: not any(job.held for job in state.jobs))}
    story = tell(halves_first, "mine", [(4, 1), (4, 1), T], gpus=4, partial_grants=True, own=own)
    assert story.sentence == "mine is false after tick 1."


def test_a_grant_that_the_machine_refuses_is_not_said_to_be_raised_by_the_policy():
    def lavish(view):
        return [Grant(job, 2) for job in view.jobs]

    story = tell(lavish, "no-crash", [(1, 1), T], partial_grants=True)
    assert "the policy gives an answer that is refused with ValueError" in story.sentence


def test_nodes_that_are_nearly_full_are_drawn_so_on_one_line():
    def forty(view):
        return view.jobs[:40]

    run = [Submit(18, 1, layout=Layout.ONE_NODE)] * 41 + [T]
    story = tell(forty, "work-conserving", run, gpus=1600, nodes=(100,) * 16, jobs=41)
    lines = printed(story.to_json(), Terminal(100)).splitlines()
    assert "   1  " + "***· " * 8 + "···· " * 8 + " O2" in lines
    assert "      (40 jobs have 720, 880 idle)" in lines


def test_an_arrival_before_the_loop_is_not_drawn_in_it():
    story = tell(preemptive_priority, "no-starvation", [(2, 1)], [(1, 1, 1), T])
    once, lap, *_ = columns_of(story)
    assert [step.job for _, step in once.events] == ["A"] and once.tick is None
    assert [step.job for _, step in lap.events] == ["B"]
