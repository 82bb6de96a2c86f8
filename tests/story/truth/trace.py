"""What happened in a run, worked out from its states. It shares no code with the stories."""

from functools import cached_property

from schedspec import Layout, Tick, step
from schedspec.transition import schedule

LAPS = 3


class Trace:
    def __init__(self, machine, violation):
        self.machine, self.violation = machine, violation
        self.policy, self.rules = (machine.step.keywords[key] for key in ("policy", "rules"))
        self.gpus, start = machine.initial.gpus, violation.run.loop
        self.events, self.states = list(violation.run.events), list(violation.states)
        self.told = len(self.events)
        for event in [] if start is None else self.events[start:] * (LAPS + 1):
            self.events.append(event)
            self.states.append(machine.step(self.states[-1], event))
        self.jobs = {job.id: job for state in self.states for job in state.jobs}
        self.ids = {chr(65 + n % 26) + str(n // 26 + 1) * (n > 25): n for n in self.jobs}
        indices = [index for index, event in enumerate(self.events) if event == Tick()]
        self.all = [TickOf(self, number, index) for number, index in enumerate(indices, 1)]
        self.ticks = [tick for tick in self.all if tick.index < self.told]
        self.loop = [tick for tick in self.ticks if start is not None and tick.index >= start]
        # What is said of "for ever" must be so on later laps as well.
        self.ever = self.all[len(self.ticks) - len(self.loop) :][: LAPS * len(self.loop)]

    @property
    def last(self):
        return self.ticks[-1]

    def stays(self, job):
        return bool(self.ever) and all(job in t.jobs and job not in t.ended for t in self.ever)


class TickOf:
    """Jobs go by their ids."""

    def __init__(self, trace, number, index):
        self.trace, self.number, self.index = trace, number, index
        self.before = before = trace.states[index]
        self.jobs = {job.id: job for job in before.jobs}
        rules, self.error = trace.rules, None
        silent = rules.leases and not before.crashed
        lapsed = [e for e in before.leases if silent and self._silence(e) >= rules.leases.ticks]
        self.lapsed = {lease.job for lease in lapsed}
        self.were_on = {n for n, job in self.jobs.items() if job.running} - self.lapsed
        self.leaving = {n for n, job in self.jobs.items() if job.exiting} - self.lapsed
        self.asked = not before.crashed and (before.wake_in == 0 or bool(lapsed))
        self.down = [n for n, node in enumerate(before.nodes) if not node.up]
        self.usable = trace.gpus - sum(before.nodes[n].gpus for n in self.down)
        self.usable += sum(
            e.gpus for e in before.leases if e.node in self.down and e.job not in self.lapsed
        )
        after = trace.states[index + 1]
        if after is before:  # A monitor or the machine has ended the run.
            try:
                after = step(before, Tick(), policy=trace.policy, rules=rules)
            except Exception as error:
                self.error = error
                return
        self.after = later = {job.id: job for job in after.jobs}
        self.memory = after.memory
        self.ended = self.jobs.keys() - later.keys()
        self.ran = self.ended | {n for n in later if later[n].waited == self.jobs[n].waited}
        self.on = self.ended | {n for n in later if later[n].running}
        self.stalled, self.waiting = self.on - self.ran, self.jobs.keys() - self.on
        self.started, self.evicted = self.on - self.were_on, self.were_on - self.on
        self.exiting = self.leaving | (self.evicted if rules.eviction_delay else set())
        self.nominated = {n for n in later if later[n].nominated}
        self.has = {n: job.need * (n in self.on | self.exiting) for n, job in self.jobs.items()}
        self.has |= {n: job.held for n, job in later.items() if job.held}
        self.occupants = {n for n in self.has if self.has[n]}
        for job in self.occupants if before.nodes else ():
            self.has[job] = sum(e.gpus for e in self.midway.leases if e.job == job) or self.has[job]

    def _silence(self, lease):
        return self.before.nodes[lease.node].silent

    @cached_property
    def midway(self):
        """A job that starts and ends in one tick leaves its place in neither state."""
        return schedule(self.before, self.trace.policy, self.trace.rules)[0]

    @property
    def idle(self):
        return max(sum(self.free(self.occupants)), 0)

    def total(self, jobs):
        return sum(self.has[job] for job in jobs)

    def free(self, beside):
        """By node, if only these jobs had their GPUs."""
        return self._free(self.total(beside), [e for e in self.midway.leases if e.job in beside])

    def free_at_first(self, but):
        """By node, before the policy is asked, with what `but` holds counted as free."""
        kept = {n for n, job in self.jobs.items() if job.held} | self.were_on | self.leaving
        total = sum(self.jobs[n].held or self.jobs[n].need for n in kept - {but})
        return self._free(total, [e for e in self.before.leases if e.job in kept - {but}])

    def _free(self, total, leases):
        nodes = enumerate(self.before.nodes)
        left = [(n.gpus - sum(e.gpus for e in leases if e.node == i)) * n.up for i, n in nodes]
        return left or [self.trace.gpus - total]

    def fits(self, job, beside=None):
        return self.fits_in(
            job, self.free(set(self.occupants if beside is None else beside) - {job})
        )

    def fits_in(self, job, free):
        job = self.jobs[job]
        if job.layout is Layout.WHOLE_NODES:
            free = [n for n, node in zip(free, self.before.nodes, strict=True) if n == node.gpus]
        return job.need <= (max(free) if job.layout is Layout.ONE_NODE else sum(free))
