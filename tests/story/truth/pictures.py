"""What is drawn: the spans, the rows in a terminal, and the chart."""

import re
from collections import Counter
from dataclasses import replace
from xml.etree import ElementTree

from schedproof.explain.html import picture
from schedproof.explain.html.bars import columns_of
from schedproof.explain.story.data import GpuUse, StepKind
from schedproof.explain.story.timeline import Glyphs, Timeline


def check_spans(trace, story):
    for step in story.ticks():
        tick = trace.ticks[step.tick - 1]
        if tick.error:
            continue
        drawn = Counter()
        for span in step.spans:
            drawn[trace.ids.get(span.job), span.use] += span.count
        uses = dict.fromkeys(tick.occupants, GpuUse.HOLDS) | dict.fromkeys(
            tick.exiting, GpuUse.EXITS
        )
        uses |= dict.fromkeys(tick.stalled, GpuUse.STALLS) | dict.fromkeys(tick.ran, GpuUse.RUNS)
        had = {(job, use): tick.has[job] for job, use in uses.items()}
        if trace.rules.leases:  # Failures put more on the nodes, and hide some of it.
            had = {(job, use): gpus for (job, use), gpus in had.items() if job in tick.ran}
            drawn = {key: gpus for key, gpus in drawn.items() if key in had}
        assert drawn == had, f"not true: {step.spans}"


def check_rows(story, width):
    """Nothing wraps. No job vanishes, and a node looks full or empty only if it is."""
    lines = [line.plain for line in Timeline(story, width, Glyphs()).lines()]
    assert max(map(len, lines)) <= width, f"not true: too long: {max(lines, key=len)}"
    rows = (re.fullmatch(r"[ ┌│]? *(\d+)  (\S+(?: \S+)*)(?:  .*)?", line) for line in lines)
    ticks = {step.tick: step for step in story.ticks()}
    as_one = "nodes are drawn as one" in " ".join(" ".join(lines).split())
    sizes = [story.gpus] if as_one or not story.nodes else story.nodes
    for number, row in (found.groups() for found in rows if found):
        spans, first = ticks[int(number)].spans, 0
        if spans is None:
            continue
        pool, _, beyond = row.partition("|")
        assert bool(beyond) == any(span.first >= story.gpus for span in spans), f"not true: {row}"
        for size, letters in zip(sizes, pool.split(), strict=True):
            here = [span for span in spans if first <= span.first < first + size]
            idle, first = size - sum(span.count for span in here), first + size
            jobs = {span.job[0] for span in here if span.use is not GpuUse.DOWN}
            named = set(letters.upper()) - set("·#*")
            assert named <= jobs and (named == jobs or "*" in letters), f"not true: {row}"
            assert ("·" in letters) == (idle > 0), f"not true: {row}"
            error = abs(letters.count("·") - idle * len(letters) / size)
            assert error <= (len(here) + 1 if size > len(letters) else 0), f"not true: {row}"


def check_amounts(trace, story):
    """The exact amounts beside the rows of a scaled picture."""
    number = 0
    for line in Timeline(story, 600, Glyphs()).lines() if not trace.rules.leases else ():
        if row := re.match(r"[ ┌│]? *(\d+)  ", line.plain):
            number = int(row[1])
        found = re.search(r"(?:  |\()((?:\w+ has|\d+ jobs have) .*), ([\d,]+) idle", line.plain)
        if found and not (tick := trace.ticks[number - 1]).error:
            has = [
                f"{name} has {tick.has[n]:,}" for name, n in trace.ids.items() if tick.has.get(n)
            ]
            has = has if len(has) <= 4 else [f"{len(has)} jobs have {tick.total(tick.jobs):,}"]
            told = sorted(found[1].split(", ")), found[2]
            assert told == (sorted(has), f"{tick.idle:,}"), f"not true: {line}"


def check_chart(story):
    """No column is partly in the loop, and no bar is taller than its GPUs."""
    columns = columns_of(story)
    for column in columns if story.loop is not None else ():
        indices = [column.index, *(index for index, _ in column.events)]
        in_loop = {story.loop <= index < len(story.steps) for index in indices}
        assert len(in_loop) == 1, f"not true: the column of step {column.index}"
    last = [step for step in story.steps if step.kind is StepKind.TICK and step.spans][-1:]
    alone = replace(story, steps=tuple(last or story.steps), echo=(), loop=None)
    svg = ElementTree.fromstring(picture(alone))
    boxes = svg.iterfind(".//{*}rect")
    pool = [float(box.get("height")) for box in boxes if box.get("class") == "idle"]
    groups = svg.iterfind(".//{*}g/{*}g")
    bars = [g.find("{*}rect") for g in groups if "waits" not in g.find("{*}rect").get("class")]
    for span, bar in zip(last[0].spans if last else (), bars, strict=False):
        most = max(span.count * sum(pool) / story.gpus * 1.02, 1)
        is_past = span.first >= story.gpus
        assert is_past or float(bar.get("height")) <= most + 0.05, f"not true: the bar of {span}"
