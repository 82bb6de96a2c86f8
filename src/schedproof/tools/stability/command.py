"""`schedproof stability`."""

import sys
from argparse import Namespace

from schedproof.explain.output import say, say_json
from schedproof.explain.progress import Progress
from schedproof.explain.terminal import Terminal
from schedproof.inputs import BadInput
from schedproof.project.runner.executor import executor
from schedproof.project.runner.workers import Link
from schedproof.tools.simulate.policy_loading import fitted, unsimulated
from schedproof.tools.stability.flags import FOR_ONE_RUN
from schedproof.tools.stability.report import stability_json, stability_text
from schedproof.tools.stability.setup import scenario_of, set_up
from schedproof.tools.stability.verdicts import Judgement, Stability


def run(arguments: Namespace) -> int:
    for name in FOR_ONE_RUN:
        if getattr(arguments, name) is not None:
            raise BadInput(
                None,
                f"--{name.replace('_', '-')} is for simulate. This test chooses its own runs: "
                "see --effort and --seed",
            )
    params = dict(arguments.param or ())
    if len(params) < len(arguments.param or ()):
        raise BadInput(None, "--param gives one parameter twice")
    scenario = fitted(scenario_of(arguments, arguments.policy), arguments.policy)

    def work(policy: str, link: Link) -> Judgement:
        with set_up(arguments, scenario, policy, params) as setup:
            return setup.judge(link.progress)

    with executor(workers=1) as pool, Progress(sys.stderr) as progress:
        (judgement,) = pool.map(work, [arguments.policy], progress.show)
    if any(run.overall.rejected > 0.99 * run.jobs for run in judgement.runs[-1:]):
        raise BadInput(arguments.policy, "over 99% of jobs are rejected, so little would be judged")
    label = " ".join([arguments.policy, *(f"{name}={value}" for name, value in params.items())])
    if arguments.json:
        document = stability_json(judgement, label, scenario, arguments.by, arguments.seed)
        say_json(document)
    else:
        say(stability_text(judgement, label, scenario, arguments.by, Terminal.of(sys.stdout)))
    for note in unsimulated(arguments.policy, scenario):
        say(Terminal().lines(f"note: {note}"), sys.stderr)
    if arguments.expect in (None, judgement.verdict):
        return 0
    return 3 if judgement.verdict is Stability.UNDETERMINED else 1
