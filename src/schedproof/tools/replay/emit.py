"""`schedproof replay --emit`."""

from argparse import Namespace
from pathlib import Path

from schedproof.explain.output import complain, say
from schedproof.explain.story.narrator import Storyteller
from schedproof.inputs import BadInput
from schedproof.project.runner.results import Status
from schedproof.project.suite.model import read_model
from schedproof.project.traces.itf import Trace
from schedproof.project.traces.replaying import replay_file
from schedproof.project.traces.saved_trace import read_saved
from schedproof.tools.replay.sbatch import sbatch_script

TICK_SECONDS = 60
REPEAT = 20


def emit(path: Path, arguments: Namespace) -> int:
    if not arguments.emit:
        raise BadInput(None, "--tick and --repeat go with --emit sbatch")
    trace = read_saved(path)
    if not isinstance(trace, Trace):
        raise BadInput(path, "this is the input of a theorem, not a run, so it has no workload")
    difference = replay_file(path, Storyteller()).difference
    if read_model(trace.model, trace.kueue).pool is None:
        message = "its model has a machine of its own, and only the reference machine's jobs"
        raise BadInput(path, f"this trace cannot be played on Slurm: {message} are known")
    if difference is not None:
        complain(f"no script is written: the trace does not behave as recorded: {difference}")
        return Status.CONTRARY
    script = sbatch_script(trace, arguments.tick or TICK_SECONDS, arguments.repeat or REPEAT)
    say(script.splitlines())
    return Status.AS_EXPECTED
