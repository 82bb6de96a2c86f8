"""Changes to the text of YAML that touch nothing else, so that comments and layout stay."""

import re
import textwrap
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import yaml
from yaml import MappingNode, Node, ScalarNode, SequenceNode

from schedproof.project.kueue.manifests import PLACES, Manifests
from schedproof.tools.fix.changes import FAIR_SHARING, Change, spelled


class CannotEdit(Exception):
    """The text is written in a way that cannot be changed in place."""


def edited(manifests: Manifests, changes: Sequence[Change]) -> dict[Path, str]:
    """The new text of each file that changes. The caller must read it back and compare."""
    texts: dict[Path, str] = {}
    for change in changes:
        is_global = change.setting == FAIR_SHARING
        owner = manifests.configuration if is_global else manifests.queues[change.queue].node
        assert owner is not None
        text = texts.get(owner.path, manifests.texts[owner.path])
        if is_global:
            text = _configured(text, change.value.split())
        elif change.slots:
            for resource, flavor in change.slots:
                entry = _quota(_queue(text, change.queue), resource, flavor)
                text = _set(text, entry, [change.setting], "0")
        else:
            value = spelled(change, str(owner["apiVersion"].value))
            text = _set(text, _queue(text, change.queue), ["spec", *PLACES[change.setting]], value)
        texts[owner.path] = text
    return texts


def _get(node: Node | None, *keys: str) -> Any:
    for key in keys:
        pairs = node.value if isinstance(node, MappingNode) else ()
        node = next((value for name, value in pairs if name.value == key), None)
    return node


def _text(node: Node | None, *keys: str) -> str:
    found = _get(node, *keys)
    return str(found.value) if isinstance(found, ScalarNode) else ""


def _items(node: Node | None, *keys: str) -> list[Any]:
    found = _get(node, *keys)
    return list(found.value) if isinstance(found, SequenceNode) else []


def _objects(text: str) -> Iterator[tuple[str, Any]]:
    """Each with its kind. The pure loader counts in characters, as slices of the text do."""
    try:
        found = [("", node) for node in yaml.compose_all(text, yaml.SafeLoader)]
    except yaml.YAMLError as error:
        raise CannotEdit from error
    for kind, node in found:
        kind = _text(node, "kind") or kind
        found += [(kind.removesuffix("List"), each) for each in _items(node, "items")]
        yield kind, node


def _only(nodes: Iterator[Any]) -> Any:
    if (first := next(nodes, None)) is None:
        raise CannotEdit
    return first


def _queue(text: str, name: str) -> Any:
    queues = (node for kind, node in _objects(text) if kind == "ClusterQueue")
    return _only(node for node in queues if _text(node, "metadata", "name") == name)


def _quota(queue: Node, resource: str, flavor: str) -> Any:
    return _only(
        entry
        for group in _items(queue, "spec", "resourceGroups")
        for each in _items(group, "flavors")
        for entry in _items(each, "resources")
        if (_text(entry, "name"), _text(each, "name")) == (resource, flavor)
    )


def _configured(text: str, rules: Sequence[str]) -> str:
    for kind, node in _objects(text):
        if kind == "Kueue":
            place = ["spec", "config", "preemption", "preemptionPolicy"]
            return _set(text, node, place, "FairSharing" if rules else "Classical")
        if kind == "Configuration" and "config.kueue" in _text(node, "apiVersion"):
            return _with_rules(text, rules)
        data = _get(node, "data") if kind == "ConfigMap" else None
        for _, entry in data.value if isinstance(data, MappingNode) else ():
            if isinstance(entry, ScalarNode) and "config.kueue.x-k8s.io/" in entry.value:
                return _within(text, entry, lambda inner: _with_rules(inner, rules))
    raise CannotEdit


def _with_rules(text: str, rules: Sequence[str]) -> str:
    def configuration() -> Any:
        return _only(node for kind, node in _objects(text) if kind == "Configuration")

    has_switch = not _text(configuration(), "apiVersion").endswith("v1beta2")
    if has_switch:
        text = _set(text, configuration(), [FAIR_SHARING, "enable"], str(bool(rules)).lower())
    if rules:
        place = [FAIR_SHARING, "preemptionStrategies"]
        return _set(text, configuration(), place, f"[{', '.join(rules)}]")
    return text if has_switch else _remove(text, configuration(), FAIR_SHARING)


def _within(text: str, scalar: ScalarNode, edit: Callable[[str], str]) -> str:
    """Edits the YAML in a literal block, as a ConfigMap holds it."""
    if scalar.style != "|":
        raise CannotEdit
    start, end = text.index("\n", scalar.start_mark.index) + 1, scalar.end_mark.index
    block = text[start:end]
    margin = min(re.findall(r"(?m)^( *)\S", block), key=len)
    inner = re.sub(f"(?m)^{margin}", "", block)
    return text[:start] + textwrap.indent(edit(inner), margin) + text[end:]


def _end(node: Any) -> int:
    """Of its last character. A block collection's own mark lies past the comments after it."""
    if isinstance(node, ScalarNode) or node.flow_style:
        return int(node.end_mark.index)
    return _end(node.value[-1][1] if isinstance(node, MappingNode) else node.value[-1])


def _after_colon(text: str, key: Any) -> int:
    return text.index(":", key.end_mark.index) + 1


def _set(text: str, mapping: Any, keys: Sequence[str], value: str) -> str:
    key, *deeper = keys
    inline = value
    for each in reversed(deeper):
        inline = f"{{{each}: {inline}}}"
    if not isinstance(mapping, MappingNode):
        raise CannotEdit
    for name, node in mapping.value:
        if name.value != key:
            continue
        if deeper and isinstance(node, MappingNode):
            return _set(text, node, deeper, value)
        if isinstance(node, SequenceNode) and not node.flow_style:
            return f"{text[: _after_colon(text, name)]} {inline}{text[_end(node) :]}"
        start, end = int(node.start_mark.index), int(node.end_mark.index)
        return text[:start] + " " * (start == end) + inline + text[end:]
    if mapping.flow_style:
        at = _end(mapping.value[-1][1]) if mapping.value else mapping.end_mark.index - 1
        return f"{text[:at]}{', ' * bool(mapping.value)}{key}: {inline}{text[at:]}"
    margin = " " * mapping.value[0][0].start_mark.column
    lines = "".join(f"\n{margin}{'  ' * depth}{each}:" for depth, each in enumerate(keys))
    # After a scalar, if there is one: a new line there cannot part a comment from what it is on.
    scalars = [node for _, node in mapping.value if isinstance(node, ScalarNode) and not node.style]
    last = max(_end(scalars[-1] if scalars else mapping), mapping.start_mark.index)
    # And after any merge, which kubectl would lay over a key before it.
    for name, node in mapping.value:
        last = max(last, name.end_mark.index, _end(node)) if name.value == "<<" else last
    at = (text + "\n").index("\n", last)
    return f"{text[:at]}{lines} {value}{text[at:]}"


def _remove(text: str, mapping: Any, key: str) -> str:
    name, node = _only((name, node) for name, node in mapping.value if name.value == key)
    if mapping.flow_style:
        return _set(text, mapping, [key], "null")
    start = text.rfind("\n", 0, name.start_mark.index) + 1
    end = (text + "\n").index("\n", _end(node)) + 1
    comments = re.findall(r"(?m)^ *#.*\n", text[start:end])
    return text[:start] + "".join(comments) + text[end:]
