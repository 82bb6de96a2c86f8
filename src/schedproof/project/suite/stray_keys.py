"""Keys of a model that lie below a table which takes any name, and so may have lost their effect.

In TOML, a line that is added at the end of a file belongs to the last table. Most tables refuse a
key that they do not know. These cannot, and the name may be meant, so it only gets a note.
"""

import inspect
from collections.abc import Collection, Iterator

from schedproof.project.suite.assembly import Assembly
from schedproof.project.suite.commands import is_command
from schedproof.project.suite.located_toml import Entry, read_toml
from schedproof.project.suite.model import TOP_KEYS
from schedproof.project.suite.references import resolve
from schedproof.project.suite.scopes import SCOPE_KEYS


def stray_keys(assembly: Assembly) -> Iterator[str]:
    """A note for each, which begins with its line."""
    model = assembly.model
    if not model.has_file or model.kueue:
        return
    top = read_toml(model.path)
    scope = top.get("scope")
    for table in (top.get("params"), top.get("resources"), scope and scope.get("attributes")):
        for entry in table.entries() if table and isinstance(table.value, dict) else ():
            key, owner = entry.keys[-1], ".".join(entry.keys[:-1])
            if key not in (*TOP_KEYS, *SCOPE_KEYS) or not _starts_its_line(entry):
                continue
            if owner != "params" or key not in _named_parameters(assembly):
                place = "above the first [table]" if key in TOP_KEYS else "under [scope]"
                yield (
                    f"{entry.line}: '{key}' lies under [{owner}], so it is not the model's key of "
                    f"that name. If that was meant, move it {place}"
                )


def _starts_its_line(entry: Entry) -> bool:
    """Otherwise its table is spelled out on that line, and it is there on purpose."""
    line = entry.source.split("\n")[(entry.line or 1) - 1]
    return line.lstrip(" \t\"'").startswith(entry.keys[-1])


def _named_parameters(assembly: Assembly) -> Collection[str]:
    """Any other parameter goes to `**kwargs`, or to a command."""
    model = assembly.model
    if is_command(model.reference):
        return ()
    if ":" not in model.reference.text() or assembly.code is None:
        return [entry.keys[-1] for entry in model.params]  # No built-in policy takes any name.
    return inspect.signature(resolve(assembly.code, model.reference)).parameters
