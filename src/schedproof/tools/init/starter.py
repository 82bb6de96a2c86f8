"""`schedproof init`: a small suite that passes as it stands, and a workflow that runs it."""

import json
import keyword
import os
from dataclasses import dataclass
from pathlib import Path

from schedproof.inputs import BadInput
from schedproof.tools.init.workflow import workflow

POLICY = "gpu_policy.py"
WORKFLOW = ".github/workflows/schedproof.yml"
_SUITE = {
    POLICY: "policy.txt",
    "models/gpu-policy.toml": "model.txt",
    "proofs/gpu_policy_promises.py": "proof.txt",
}
_IGNORED = ".schedproof/\n.hypothesis/\n"


@dataclass(frozen=True)
class StarterFile:
    path: Path
    is_new: bool


def start(folder: Path, requirement: str | None, service: str | None = None) -> list[StarterFile]:
    """Write the files that are missing. The workflow goes where GitHub looks: at the very top."""
    full = folder.resolve()
    top = next((up for up in (full, *full.parents) if os.path.lexists(up / ".git")), full)
    texts = {folder / name: _template(source) for name, source in _SUITE.items()}
    if service is not None:
        texts = _for_service(folder, service)
    texts[folder / ".gitignore"] = _IGNORED
    within = full.relative_to(top).as_posix()
    texts[top / WORKFLOW] = workflow(_template("workflow.txt"), requirement, within)
    for path in texts:
        for up in path.parents:
            if os.path.lexists(up) and not os.path.isdir(up):  # noqa: PTH112 (it never raises)
                raise BadInput(
                    up, "a folder is needed here, and this is none. Nothing was written."
                )
    return [StarterFile(path, _create(path, text)) for path, text in texts.items()]


def _for_service(folder: Path, service: str) -> dict[Path, str]:
    """The file is relative to the folder. If it is not there, it starts as a small scheduler."""
    file, _, name = service.rpartition(":")
    is_name = name.isidentifier() and not keyword.iskeyword(name)
    if not (file.endswith(".py") and file.isprintable() and is_name):
        raise BadInput(
            None, f"--service takes FILE:CLASS, as in adapter.py:Cluster, not {service!r}"
        )
    model = folder / "models/gpu-service.toml"
    reference = f"{Path(os.path.relpath(folder / file, model.parent)).as_posix()}:{name}"
    return {
        folder / file: _template("service.txt").replace("Cluster", name),
        model: _template("service-model.txt").replace(
            "SERVICE", json.dumps(reference, ensure_ascii=False)
        ),
    }


def _template(name: str) -> str:
    return (Path(__file__).with_name("files") / name).read_text(encoding="utf-8")


def _create(path: Path, text: str) -> bool:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        file = path.open("x", encoding="utf-8", newline="\n")
    except FileExistsError:
        return False
    except OSError as error:
        raise BadInput(path, f"cannot be written: {error.strerror}") from None
    try:
        with file:
            file.write(text)
    except OSError as error:
        path.unlink()
        raise BadInput(path, f"cannot be written: {error.strerror}") from None
    return True
