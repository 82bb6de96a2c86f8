"""Turns a seed into a whole module: classes and objects, and a function that uses them.

Each file in `subjects/` is a grammar, and `shared.txt` is a part of all the others.

    [name]      one form a line, or several with " ; " between them
    [[name]]    one form a paragraph
    $name       any form of that name; `$Name` is drawn once, and is then the same everywhere
    `x|y`       either of them
    >>> code    a use that shows what the paragraph does; "... " continues it
    !!! code    runs last, when the function already exists

A module is one `$module`, and its function is one or two uses. A use is an expression, or
statements that set `out`. `p` and `q` are each a `$value`, and the parameter `arg` is a `$Class`.
"""

import ast
import re
import textwrap
import warnings
from functools import cache
from pathlib import Path
from random import Random

from programs.generator import HINTS, Generated, compiled, generate

_FOLDER = Path(__file__).with_name("subjects")
# Classes have the most ways to differ, so they are drawn most often.
SUBJECTS = ["records"] * 4 + ["enums", "objects", "scopes"] * 2
SUBJECTS += ["aliases", "calls", "errors", "library", "text", "core"] + ["everyday"] * 4

_SECTION = re.compile(r"^(\[\[?)(\w+)\]\]?\n", re.MULTILINE)
_USE = re.compile(r"^>>> (.*(?:\n\.\.\. .*)*)\n?", re.MULTILINE)
_LAST = re.compile(r"^!!! (.*)\n?", re.MULTILINE)
_CHOICE = re.compile(r"`([^`]*)`")
_HOLE = re.compile(r"\$([A-Za-z]+)")


def subject_of(seed):
    """The prover is slow on `collections`, so that has the negative seeds to itself."""
    return "collections" if seed < 0 else SUBJECTS[seed % len(SUBJECTS)]


def generate_module(seed):
    if subject_of(seed) == "core":
        return generate(seed, statements=2)
    random = Random(seed)
    for _ in range(50):
        source = _Writer(random, _grammar(subject_of(seed))).module()
        try:
            with warnings.catch_warnings(action="ignore"):
                names = compiled(source, f"module {seed}")
        except Exception:
            continue  # Python itself rejects many mixtures of options.
        return Generated(names["generated"], source, names.get("argument"))
    raise AssertionError(f"no module of seed {seed} can be imported:\n{source}")


@cache
def _grammar(subject):
    forms = {}
    for name in ("shared", subject):
        _, *parts = _SECTION.split((_FOLDER / f"{name}.txt").read_text())
        for bracket, section, text in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
            between = "\n\n" if bracket == "[[" else "\n| ; "
            forms[section] = re.split(between, text.strip())
    return forms


def _is_expression(code):
    try:
        ast.parse(code, mode="eval")
    except SyntaxError:
        return False
    return True


class _Writer:
    def __init__(self, random, forms):
        self.random, self.forms = random, forms
        self.fixed, self.uses, self.last = {}, [], []

    def draw(self, name):
        if name[0].isupper() and name in self.fixed:
            return self.fixed[name]
        form = self.random.choice(self.forms[name])
        self.uses += [use.replace("\n... ", "\n") for use in _USE.findall(form)]
        self.last += map(self.fill, _LAST.findall(form))
        self.fixed[name] = self.fill(_LAST.sub("", _USE.sub("", form)).rstrip() or "pass")
        return self.fixed[name]

    def fill(self, form):
        def line_of(line):
            margin = "\n" + " " * (len(line) - len(line.lstrip()))
            return _HOLE.sub(lambda hole: self.draw(hole[1]).replace("\n", margin), line)

        form = _CHOICE.sub(lambda found: self.random.choice(found[1].split("|")), form)
        return "\n".join(map(line_of, form.split("\n")))

    def use(self):
        is_pointed = self.uses and self.random.random() < 0.7
        code = self.fill(self.random.choice(self.uses)) if is_pointed else self.draw("use")
        self.fixed["Use"] = f"out = {code}" if _is_expression(code) else code
        return self.draw("setting")

    def module(self):
        definitions = self.draw("module")
        uses = [self.use() for _ in range(self.random.choice([1, 1, 2]))]
        body = "\nfirst, out = out, 0\n".join(uses)
        used = set(re.findall(r"\w+", body)) if "value" in self.forms else set()
        start = [f"{name} = {self.draw('value')}" for name in "pq" if name in used]
        result = "return first, out" if len(uses) > 1 else "return out"
        body = textwrap.indent("\n".join([*start, "out = 0", body, result]), "    ")
        params = list(HINTS)
        if "arg" in used:
            params.append(self.fill("arg: $Class"))
            self.last.append(self.fill(f"def argument({', '.join(HINTS)}): return $value"))
        function = f"def generated({', '.join(params)}):\n{body}"
        return "\n".join([self.draw("Imports"), definitions, function, *self.last, ""])
