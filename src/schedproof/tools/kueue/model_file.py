"""The text of an imported model."""

import json
from collections.abc import Sequence

from schedproof.inputs import on_one_line, printable
from schedproof.tools.kueue.reduction import Reduction, name_list
from schedproof.tools.kueue.scope import CohortScope

_HOW_TO_EDIT = """\
# You may edit all of this. More workloads, needs or priorities cover more and take longer.
# To accept a violation, list it at the end of the file:
#
#   [expect]
#   no-starvation = "violated"
"""


def model_text(reduction: Reduction, scope: CohortScope, sources: Sequence[str]) -> str:
    origin = on_one_line(name_list(sources))
    left_out = "".join(f"  {_toml(each)},\n" for each in (*reduction.left_out, *scope.left_out))
    classic = "" if reduction.fair_sharing else "  # none: classic preemption"
    lines = [
        f"# Kueue's {reduction.name}: {reduction.resource} in the flavor {reduction.flavor}.",
        f"# Imported from {origin}.",
        _HOW_TO_EDIT,
        'machine = "schedspec.kueue:cohort_machine"',
        'engines = ["explore"]',
        "",
        "[params]",
        f"unit = {_toml(reduction.unit)}",
        f"cohort_quota = {reduction.cohort_quota}  # on top of the queues' own",
        f"fair_sharing = {_toml(reduction.fair_sharing)}{classic}",
        f"workloads = {scope.workloads}  # live at once, in all queues together",
        f"priorities = {_toml(list(scope.priorities))}  # {'; '.join(scope.priorities.values())}",
        "# What the input has and the model has not. Every verdict repeats it.",
        f"left_out = [\n{left_out}]" if left_out else "left_out = []",
    ]
    for name, needs in scope.needs.items():
        key = name if name.replace("-", "").replace("_", "").isalnum() else _toml(name)
        lines += ["", f"[params.queues.{key}]"]
        lines += [f"{field} = {_toml(value)}" for field, value in reduction.queues[name].items()]
        lines.append(f"needs = {_toml(needs)}  # what its workloads may ask for")
    return "\n".join(lines) + "\n"


def _toml(value: object) -> str:
    """JSON's numbers, strings and lists are TOML's too, once control characters are spelled out."""
    return json.dumps(printable(value) if isinstance(value, str) else value, ensure_ascii=False)
