"""From the flags of a command, or the settings of a study, to a simulator and its jobs."""

from argparse import Namespace
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass

from schedproof.inputs import BadInput
from schedproof.kernel.cpython.failure import MachineFault
from schedproof.project.suite.assembly import Assembly
from schedproof.tools.simulate.policy_loading import load_policy, model_settings
from schedproof.tools.simulate.scenario import Scenario
from schedproof.tools.simulate.simulator import Simulator
from schedproof.tools.stability.arrivals import arrivals_of
from schedproof.tools.stability.assessment import judge
from schedproof.tools.stability.statistical import DEFAULT_EFFORT
from schedproof.tools.stability.verdicts import Judgement
from schedspec.features.wake_ups import Decisions
from schedspec.records import Policy


@dataclass(frozen=True)
class Setup:
    arguments: Namespace
    scenario: Scenario
    policy: Policy
    simulator: Simulator
    assembly: Assembly

    def judge(self, progress: Callable[[str], None]) -> Judgement:
        arguments = self.arguments
        return judge(
            self.policy,
            self.simulator,
            arrivals_of(self.scenario),
            by=arguments.by,
            seed=arguments.seed,
            effort=round(DEFAULT_EFFORT * arguments.effort),
            exact=not arguments.no_exact,
            progress=progress,
        )


def scenario_of(arguments: Namespace, policy: str) -> Scenario:
    """None of the user's Python runs."""
    gpus, decisions = model_settings(policy)
    is_ticking = (arguments.decisions or decisions.value) == Decisions.TICKS.value
    return Scenario.of(arguments, gpus, is_ticking)


@contextmanager
def set_up(
    arguments: Namespace, scenario: Scenario, policy: str, params: Mapping[str, str]
) -> Iterator[Setup]:
    values = {name: scenario.value(text) for name, text in params.items()}
    with load_policy(policy, values) as subject:
        rules = scenario.rules(arguments, subject.rules)
        poll = scenario.time_flag(arguments, "poll")
        simulator = Simulator(
            subject.policy,
            scenario.gpus,
            rules,
            poll=poll,
            twin=subject.twin,
            requests=subject.requests,
        )
        if simulator.rules.has_speeds or simulator.rules.growth or rules.resources is not None:
            raise BadInput(
                policy,
                "stability goes by the load on GPUs, which says too little where speeds differ, "
                "needs grow or other resources count. Use `schedproof simulate`",
            )
        try:
            yield Setup(arguments, scenario, subject.policy, simulator, subject.assembly)
        except MachineFault as fault:
            raise BadInput(None, str(fault)) from None
