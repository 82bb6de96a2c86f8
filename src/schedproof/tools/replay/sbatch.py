"""A counterexample as a script that submits its workload to Slurm and records the history."""

from math import ceil
from string import Template
from typing import Any

from schedproof.inputs import BadInput, on_one_line
from schedproof.project.traces.itf import Trace

_NICE_STEP = 10_000
_EXPRESSED = ("need", "duration", "priority", "estimate", "tenant")
_UNSET: tuple[object, ...] = (0, False, "ANYWHERE", {})
"""The last is how a trace writes None."""


class _Script(Template):
    delimiter = "@"


_SCRIPT = _Script("""\
#!/usr/bin/env bash
# Written by schedproof, script format 1: a counterexample to @subject
# It needs an idle pool of exactly @gpus GPUs. One tick is @tick s, and the whole takes about @length.
# Arguments go to each sbatch, as in: bash THIS_FILE --partition=test
set -euo pipefail
# These could hide a job from squeue, or spare it from scancel.
unset "${!SQUEUE_@@}" "${!SCANCEL_@@}"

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
  local n=${#asked[@@]}
  # One command, so that no signal comes between a job's submission and our note of it.
  answers[n]=$(sbatch --parsable --job-name="$5" --gpus="$1" --time="$3" --output=/dev/null \\
    "${@@:6}" ${options[@@]+"${options[@@]}"} --wrap="sleep $(($2 * TICK))")
  asked[n]="$5|gres/gpu=$1|$4"
  identify
  if [[ ! ${ids[n]:-} ]]; then
    echo "error: sbatch did not answer with a job's id: ${answers[n]}" >&2
    exit 1
  elif [[ ${clusters[n]} != "${clusters[0]}" ]]; then
    echo "error: the jobs went to more than one cluster, and must share one pool" >&2
    exit 1
  fi
}

# sbatch answers ID or ID;CLUSTER. On any other cluster, that id is somebody else's job.
identify() {
  local n=$((${#answers[@@]} - 1)) form='^([0-9]+)(;([^[:space:];]+))?$'
  if ((n >= 0)) && [[ ! ${ids[n]:-} && ${answers[n]##*$'\\n'} =~ $form ]]; then
    ids[n]=${BASH_REMATCH[1]} clusters[n]=${BASH_REMATCH[3]} live[n]=1
  fi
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
  local listing n id state submitted start end ours=()
  ((${#ids[@@]})) || return 0
  for n in "${!ids[@@]}"; do
    if [[ ${clusters[n]} == "${clusters[0]}" ]]; then ours[ids[n]]=$n; fi
  done
  listing=$(SLURM_TIME_FORMAT=standard squeue ${clusters[0]:+"--clusters=${clusters[0]}"} \\
    --noheader --all --states=all --user="$(id -u)" --format='%i %T %V|%S|%e') || return 0
  while IFS=' |' read -r id state submitted start end; do
    [[ $id =~ ^[0-9]+$ && ${ours[id]:-} ]] || continue
    n=${ours[id]}
    live[n]=1
    # A job can be requeued from any state, even as it completes, so none is forgotten.
    case $state in
      COMPLETED | CANCELLED | FAILED | TIMEOUT | PREEMPTED | NODE_FAIL | BOOT_FAIL | DEADLINE | \\
        OUT_OF_MEMORY | REVOKED) unset "live[n]" ;;
      COMPLETING | STAGE_OUT) [[ ! $start < $submitted ]] || state=PENDING end=Unknown ;;
      REQUEUE* | SPECIAL_EXIT | RESV_DEL_HOLD) state=PENDING end=Unknown ;;
      *) end=Unknown ;;
    esac
    # Requeueing resets the time of submission. The earlier run keeps a line, as in sacct -D.
    if [[ ${seen[n]:-} && ${seen[n]%%|*} != "$submitted" ]]; then
      earlier+=("$id|${asked[n]}|${ran[n]}|${ended[n]:-$submitted}|REQUEUED")
    fi
    seen[n]="$submitted|$start|$end|$state" ran[n]="$submitted|$start" ended[n]=${end#Unknown}
    [[ $state != PENDING ]] || ran[n]="$submitted|Unknown"
  done <<<"$listing"
}

finish() {
  local n cluster left
  identify
  look
  while ((${#live[@@]})); do
    left=()
    for n in "${!live[@@]}"; do
      ((${#left[@@]})) || cluster=${clusters[n]}
      [[ ${clusters[n]} == "$cluster" ]] || continue
      left+=("${ids[n]}")
      unset "live[n]"
    done
    echo "cancelling the jobs that have not ended: ${left[*]}${cluster:+ on $cluster}" >&2
    scancel ${cluster:+"--clusters=$cluster"} "${left[@@]}" || true
  done
  ((${#seen[@@]})) || return 0
  {
    echo 'JobID|JobName|ReqTRES|Priority|Submit|Start|End|State'
    ((${#earlier[@@]} == 0)) || printf '%s\\n' "${earlier[@@]}"
    for n in "${!seen[@@]}"; do echo "${ids[n]}|${asked[n]}|${seen[n]}"; done
  } >"$HISTORY.part"
  mv -- "$HISTORY.part" "$HISTORY"
  printf 'schedproof audit %q --gpus @gpus --starttime %q %s %d\\n' "$HISTORY" \\
    "$(tail -n +2 -- "$HISTORY" | cut -d '|' -f 5 | sort | sed -n 1p)" \\
    '--property bounded-overtaking --max-overtaken' $((REPEAT / 2))
}

# All but the first two have an entry for each job, in order of submission.
options=("$@@") earlier=() answers=() asked=() ids=() clusters=() live=() seen=() ran=() ended=()
due=$SECONDS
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
    elif job.get("duration", 0) < 0:
        problem = "submits a job of unknown length"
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
