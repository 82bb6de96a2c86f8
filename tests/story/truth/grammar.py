"""Reads prose by patterns, each with a check of what it claims. Unknown prose is a failure."""

import re

_JOB, _NUMBER = r"[A-Z]\d*", r"\d+(?:,\d{3})*"
_HOLES = {
    "job": _JOB,
    "jobs": rf"{_JOB}(?:(?:, | and )(?:{_JOB}|\d+ more))*",
    "n": _NUMBER,
    "ticks": r"ticks? \d+(?:(?:, | and | to )\d+)*|\d+ ticks from \d+ to \d+",
    "layout": r"| on one node| as whole nodes",
    "any": r".+?",
}
RULES, USED = [], set()


class Jobs(set):
    """Those that a list names. It may end in a count of `more`."""

    more = 0

    def are(self, expected):
        expected = set(expected)
        return self <= expected and len(self) + self.more == len(expected)


def says(part, pattern):
    """`pattern` is a regular expression in which each `<hole>` and group is an argument."""
    holes = re.findall(r"<(\w+)>|(?<!\\)\((?!\?)", pattern)
    expression = re.sub(r"<(\w+)>", lambda hole: f"({_HOLES[hole[1]]})", pattern)

    def register(check):
        RULES.append((part, re.compile(expression), holes, check))
        return check

    return register


def read(trace, part, text, *context):
    for its_part, expression, holes, check in RULES:
        if its_part == part and (match := expression.fullmatch(text)):
            USED.add(expression)
            values = [_value(trace, *pair) for pair in zip(holes, match.groups(), strict=True)]
            assert check(trace, *context, *values), f"not true: {text}"
            return True
    raise AssertionError(f"not recognised as a {part}: {text}")


def _value(trace, hole, text):
    if text is None:
        return None
    if hole == "job":
        return trace.ids[text]
    if hole == "jobs":
        jobs = Jobs(trace.ids[name] for name in re.findall(_JOB, text))
        jobs.more = sum(map(int, re.findall(r"(\d+) more", text)))
        return jobs
    return int(text.replace(",", "")) if hole == "n" else text


def numbers(text, among):
    """The ticks that `text` names. Where it only counts them, they are taken from `among`."""
    named = [int(number) for number in re.findall(r"\d+", text)]
    if " from " in text:
        count, first, last = named
        found = [number for number in among if first <= number <= last]
        assert (len(found), found[0], found[-1]) == (count, first, last), f"not true: {text}"
        return found
    return list(range(named[0], named[1] + 1)) if " to " in text else named
