"""`schedproof init`."""

import shlex
import sys
from argparse import Namespace
from pathlib import Path

from schedproof.explain.output import say
from schedproof.explain.terminal import Terminal
from schedproof.inputs import shown
from schedproof.tools.init.starter import POLICY, WORKFLOW, start
from schedproof.tools.init.workflow import VARIABLE, own_requirement


def run(arguments: Namespace) -> int:
    folder, requirement = Path(arguments.folder), arguments.source or own_requirement()
    started = start(folder, requirement, arguments.service)
    lines = [f"{'wrote' if each.is_new else 'kept '} {shown(each.path)}" for each in started]
    is_new = {each.path.name: each.is_new for each in started}
    if not is_new.get(POLICY, True) and any(
        is_new[name] for name in is_new if name.endswith(".toml")
    ):
        lines += ["", f"The new model checks the function `schedule` of your own {POLICY}."]
    if not is_new[".gitignore"] and any(is_new.values()):
        lines += ["", "Have git ignore .schedproof/, where verify writes its traces."]
    if is_new[Path(WORKFLOW).name] and not requirement:
        lines += [
            "",
            "This copy of schedproof did not come from a git server, and it is not on PyPI.",
            f"The workflow fails until you fill in {VARIABLE} in {WORKFLOW},",
            "as in git+https://HOST/OWNER/schedproof@COMMIT.",
        ]
    elif is_new[Path(WORKFLOW).name]:
        lines += [
            "",
            f"The workflow installs schedproof from {VARIABLE}. If that is private, give its",
            "https URL, and put a token that can read it in the secret SCHEDPROOF_TOKEN.",
        ]
    elif any(is_new.values()):
        lines += ["", f"{WORKFLOW} was there already. Make sure that it verifies this suite."]
    move = "" if folder.resolve() == Path.cwd() else f"cd {shlex.quote(shown(folder))} && "
    say(Terminal.of(sys.stdout).lines("\n".join([*lines, "", f"Next: {move}schedproof verify"])))
    return 0
