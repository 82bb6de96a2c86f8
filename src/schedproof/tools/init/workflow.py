"""The GitHub Actions workflow, which installs schedproof from where this copy came from."""

import json
import sys
from importlib import metadata
from urllib.parse import urlsplit, urlunsplit

from schedproof.inputs import BadInput

VARIABLE = "SCHEDPROOF_SOURCE"
_FILL_IN = """\
  # FILL IN: where pip can get schedproof, as in git+https://HOST/OWNER/schedproof@COMMIT.
  # It is not on PyPI, so its bare name would install nothing, or a stranger's package.
"""


def own_requirement() -> str | None:
    """A pip URL for this very commit, if it was installed from a git server (PEP 610)."""
    try:
        origin = json.loads(metadata.distribution("schedproof").read_text("direct_url.json") or "")
        vcs, url = origin["vcs_info"], urlsplit(origin["url"])
        if vcs["vcs"] != "git" or url.scheme not in ("https", "http", "ssh", "git"):
            return None
        # The file will be committed, so it gets no password and no token.
        user = "git@" if url.scheme == "ssh" and url.username == "git" else ""
        bare = urlunsplit((url.scheme, user + url.netloc.rpartition("@")[2], url.path, "", ""))
        within = f"#subdirectory={origin['subdirectory']}" if origin.get("subdirectory") else ""
        return f"git+{bare}@{vcs['commit_id']}{within}"
    except (metadata.PackageNotFoundError, ValueError, KeyError, TypeError, AttributeError):
        return None


def workflow(template: str, requirement: str | None, folder: str) -> str:
    source = f"  {VARIABLE}: {_quoted(requirement or '')}"
    values = {
        "  @SOURCE@": source if requirement else _FILL_IN + source,
        "@PYTHON@": f'"{sys.version_info.major}.{sys.version_info.minor}"',
        "@FOLDER@": _quoted(folder),
    }
    for mark, value in values.items():
        template = template.replace(mark, value)
    return template


def _quoted(text: str) -> str:
    if "${{" in text or not text.isprintable():
        raise BadInput(None, f"'{text}' cannot stand in a workflow. Nothing was written.")
    return json.dumps(text, ensure_ascii=False)
