"""The report of `mutate`."""

import json
from collections import Counter
from collections.abc import Iterator

from schedproof.explain.terminal import Terminal
from schedproof.inputs import shown
from schedproof.tools.mutate.campaign import Campaign
from schedproof.tools.mutate.trial import Fate, Trial
from schedspec.words import counted

_SECTIONS = (
    (Fate.SURVIVED, True, "Survivors that change a decision"),
    (Fate.UNDECIDED, True, "Undecided: no counterexample was found in time, so not caught"),
    (Fate.UNDECIDED, False, "Undecided, with no decision changed in the sampled runs"),
    (Fate.SURVIVED, False, "Survivors that changed no decision in the sampled runs"),
    (Fate.NOT_RUN, False, "Left out, as they changed no decision in the sampled runs"),
)


def text_report(campaign: Campaign, terminal: Terminal, *, passed: bool) -> Iterator[str]:
    whole = Terminal(colour=terminal.colour)
    for fate, changes, title in _SECTIONS:
        trials = [t for t in campaign.trials if (t.fate, t.changes_decision) == (fate, changes)]
        if trials:
            yield from terminal.lines(f"{title} ({len(trials)})", style="bold")
        for trial in trials:
            mutant = trial.mutant
            heading = f"{shown(mutant.path)}:{mutant.line} in {mutant.function}: {trial.detail}"
            yield from terminal.indented(heading)
            for line in mutant.diff():
                yield "    " + whole.lines(line, style="red" if line[0] == "-" else "green")[0]
            yield ""
    yield from terminal.lines(_summary(campaign, passed), style="green" if passed else "red")


def json_report(campaign: Campaign, seed: int) -> str:
    report = {
        "format": 1,
        "seed": seed,
        "possible": campaign.possible,
        "change_a_decision": campaign.deciding,
        "counts_all": campaign.counts_all,
        "percent_caught": campaign.percent_caught,
        "mutants": [_entry(trial) for trial in campaign.trials],
        "faults": campaign.faults,
    }
    return json.dumps(report, indent=1)


def _entry(trial: Trial) -> dict[str, object]:
    mutant = trial.mutant
    return {
        "file": shown(mutant.path),
        "line": mutant.line,
        "function": mutant.function,
        "diff": "\n".join(mutant.diff()),
        "fate": trial.fate,
        "changes_a_decision": trial.changes_decision,
        "detail": trial.detail,
    }


def _summary(campaign: Campaign, passed: bool) -> str:
    def tally(changes: bool) -> str:
        counts = {fate: campaign.count(fate, changes_decision=changes) for fate in Fate}
        return ", ".join(f"{count} {fate}" for fate, count in counts.items() if count)

    tried, deciding = len(campaign.trials), campaign.deciding
    line = (
        f"{'OK' if passed else 'FAILED'}: tried {tried} of {counted(campaign.possible, 'mutant')}. "
    )
    if campaign.percent_caught is None:
        return line + "None changed a decision, so the gate was not tested."
    if campaign.counts_all:
        fates = Counter(trial.fate for trial in campaign.trials)
        whole = ", ".join(f"{fates[fate]} {fate}" for fate in Fate if fates[fate])
        return line + f"All count ({whole}): {campaign.percent_caught:.1f}% caught."
    line += f"{deciding} changed a decision ({tally(True)}): {campaign.percent_caught:.1f}% caught."
    return line + (f" {tried - deciding} did not ({tally(False)})." if tried > deciding else "")
