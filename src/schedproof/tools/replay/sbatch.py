"""A counterexample as a script that submits its workload to Slurm and records the history."""

from math import ceil
from string import Template
from typing import Any

from schedproof.inputs import BadInput, on_one_line
from schedproof.project.traces.itf import Trace

_NICE_STEP = 10_000
_EXPRESSED = ("need", "duration", "priority", "estimate", "tenant")
_UNSET = (0, False, "ANYWHERE")


class _Script(Template):
    delimiter = "@"


_SCRIPT = _Script("""\
#!/usr/bin/env bash
# Written by schedproof, script format 1: a counterexample to @subject
# It needs an idle pool of exactly @gpus GPUs. One tick is @tick s, and the whole takes about @length.
# Arguments go to each sbatch, as in: bash THIS_FILE --partition=test
set -euo pipefail

TICK=@tick
REPEAT=@repeat
HISTORY=${HISTORY:-schedproof-history-$$.txt}
@accounts
opening() {
@opening
}

loop() {
@loop
}

# submit GPUS TICKS MINUTES PRIORITY NAME [OPTION]...
submit() {
  local id
  id=$(sbatch --parsable --job-name="$5" --gpus="$1" --time="$3" --output=/dev/null \\
    "${@@:6}" ${options[@@]+"${options[@@]}"} --wrap="sleep $(($2 * TICK))")
  id=${id%%;*}
  asked[id]="$id|$5|gres/gpu=$1|$4"
  live[id]=$id
}

tick() {
  due=$((due + TICK))
  if ((due > SECONDS)); then
    sleep $((due - SECONDS))
  else
    echo "warning: a tick took longer than $TICK s; use a longer one" >&2
    due=$SECONDS
  fi
  look
}

# Slurm soon forgets a job that has ended, and not every cluster keeps accounts.
look() {
  local listing id state times
  ((${#live[@@]})) || return 0
  listing=$(SLURM_TIME_FORMAT=standard squeue --noheader --states=all --user="$(id -u)" \\
    --format='%i %T %V|%S|%e') || return 0
  while read -r id state times; do
    [[ $id =~ ^[0-9]+$ && ${live[id]:-} ]] || continue
    case $state in
      PENDING | RUNNING | SUSPENDED | CONFIGURING) times="${times%|*}|Unknown" ;;
      *) unset "live[id]" ;;
    esac
    seen[id]="$times|$state"
  done <<<"$listing"
}

finish() {
  local id
  look
  if ((${#live[@@]})); then
    echo "cancelling the jobs that have not ended: ${live[*]}" >&2
    scancel "${live[@@]}" || true
  fi
  ((${#seen[@@]})) || return 0
  {
    echo 'JobID|JobName|ReqTRES|Priority|Submit|Start|End|State'
    for id in "${!seen[@@]}"; do echo "${asked[id]}|${seen[id]}"; done
  } >"$HISTORY.part"
  mv -- "$HISTORY.part" "$HISTORY"
  printf 'schedproof audit %q --gpus @gpus --property bounded-overtaking --max-overtaken %d\\n' \\
    "$HISTORY" $((REPEAT / 2))
}

options=("$@@") asked=() live=() seen=() due=$SECONDS
trap finish EXIT
trap 'exit 130' INT TERM HUP
opening
for ((round = 0; round < REPEAT; round++)); do loop; done
# With no more arrivals, the jobs get time enough to run one after the other.
for ((left = @opening_work + REPEAT * @loop_work + 5; left > 0 && ${#live[@@]} > 0; left--)); do tick; done
""")  # noqa: E501


def sbatch_script(trace: Trace, tick: int, repeat: int) -> str:
    """`trace` is one of the reference machine, and has replayed. `tick` is in seconds."""
    events = [(event["tag"], _fields(event)) for event in trace.events]
    for number, (tag, job) in enumerate(events, 1):
        _refuse_inexpressible(trace, number, tag, job)
    jobs = [job for tag, job in events if tag == "Submit"]
    if not jobs:
        raise BadInput(trace.path, "the trace submits no job, so there is nothing to give Slurm")
    priorities = sorted({job.get("priority", 0) for job in jobs}, reverse=True)
    tenants = sorted({job.get("tenant", 0) for job in jobs})
    ids = [_fields(state).get("next_id") for state in trace.states]
    split = len(events) if trace.loop is None else trace.loop
    repeat = 0 if trace.loop is None else repeat

    def line(at: int) -> str:
        tag, job = events[at]
        if tag == "Tick":
            return "tick"
        victim = ids[at] == _plain(trace.victim) and ids[at + 1] != ids[at] and at < split
        minutes = ceil((job.get("estimate") or job["duration"]) * tick / 60)
        priority = job.get("priority", 0)
        words = ["submit", job["need"], job["duration"], minutes, priority]
        words.append("schedproof-victim" if victim else "schedproof")
        if len(priorities) > 1:
            words.append(f"--nice={priorities.index(priority) * _NICE_STEP}")
        if len(tenants) > 1:
            words.append(f'--account="$ACCOUNT_{job.get("tenant", 0)}"')
        return " ".join(map(str, words))

    def body(places: range) -> str:
        return "\n".join(f"  {line(at)}" for at in places) or "  :"

    def work(places: range) -> int:
        return sum(events[at][1].get("duration", 0) for at in places)

    opening, loop = range(split), range(split, len(events))
    ticks = sum((repeat if at in loop else 1) for at, e in enumerate(events) if e[0] == "Tick")
    seconds = (ticks + max(job["duration"] for job in jobs)) * tick
    accounts = [f': "${{ACCOUNT_{n}:?name the Slurm account of tenant {n}}}"\n' for n in tenants]
    return _SCRIPT.substitute(
        subject=on_one_line(f"{trace.property} in {trace.model.name}"),
        gpus=int(_fields(trace.states[0])["gpus"]),
        tick=tick,
        repeat=repeat,
        length=f"{seconds} s" if seconds < 120 else f"{ceil(seconds / 60)} min",
        accounts="".join(accounts) if len(tenants) > 1 else "",
        opening=body(opening),
        loop=body(loop),
        opening_work=work(opening),
        loop_work=work(loop),
    )


def _refuse_inexpressible(trace: Trace, number: int, tag: str, job: dict[str, Any]) -> None:
    if tag not in ("Submit", "Tick"):
        problem = f"is a {tag}, and the script can only submit jobs and wait"
    elif extra := [name for name in job if name not in _EXPRESSED and job[name] not in _UNSET]:
        problem = f"submits a job with '{extra[0]}', which sbatch is not told"
    elif any(type(job.get(name, 0)) is not int for name in _EXPRESSED):
        problem = "holds something other than whole numbers"
    elif 0 < job.get("estimate", 0) < job.get("duration", 0):
        problem = "submits a job that overruns its estimate, which Slurm would kill"
    else:
        return
    raise BadInput(trace.path, f"this trace cannot be played on Slurm: event {number} {problem}")


def _fields(record: Any) -> dict[str, Any]:
    return {name: _plain(value) for name, value in record["value"].items()}


def _plain(value: Any) -> Any:
    if isinstance(value, dict) and "#bigint" in value:
        return int(value["#bigint"])
    return value.get("value") if isinstance(value, dict) else value
