"""Runs commands on pretend GPUs, under the scheduler that service.toml checks. For POSIX.

    python service.py FOLDER submit --gpus 2 -- sleep 3
    python service.py FOLDER cancel 0
    python service.py FOLDER run

It may be killed at any moment. An event is in the journal before any of its actions is carried
out, and carrying out an action twice does no harm.
"""

import argparse
import fcntl
import json
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

from schedspec import Cancel, Finish, Preemption, Rules, Submit, Tick
from schedspec.policies import drain
from schedspec.service import Accept, Evict, InvalidEvent, Scheduler, Start, Stop, dumps, loads

GPUS = 4
RULES = Rules(preemption=Preemption.RESTART, reject_oversized=True)
WRAPPER = (
    'job=$1; shift; echo $$ > "$job.pid"; "$@"; echo $? > "$job.new"; mv "$job.new" "$job.end"'
)


class Service:
    def __init__(self, folder, policy=drain):
        self.folder, self.scheduler = folder, Scheduler(policy, gpus=GPUS, rules=RULES)
        self.state, self.commands, self.devices, self.seen = self.scheduler.initial, {}, {}, set()
        (folder / "jobs").mkdir(parents=True, exist_ok=True)
        self.journal = (folder / "journal").open("ab+", buffering=0)
        fcntl.flock(self.journal, fcntl.LOCK_EX | fcntl.LOCK_NB)
        self.journal.seek(0)
        whole, newline, _ = self.journal.readall().rpartition(b"\n")
        self.journal.truncate(len(whole + newline))  # a line that was cut short never happened
        actions = []
        for line in whole.splitlines():
            event, _, request, command = loads(line)
            self.state, actions = self.scheduler.handle(self.state, event)
            self.note(actions, request, command)
        self.carry_out(actions)

    def run(self, tick):
        """Until no job is left."""
        while True:
            self.read_requests()
            for each in self.state.placed:
                if self.file(each.job, "end").exists():
                    self.handle(Finish(job=each.job))
                else:
                    self.launch(each.job)  # it does nothing unless the job died with its machine
            if not self.state.state.jobs:
                return
            self.handle(Tick())
            time.sleep(tick)

    def read_requests(self):
        for path in sorted(self.folder.glob("*.request")):
            if path.name not in self.seen:
                asked = json.loads(path.read_text())
                is_job = "command" in asked
                try:
                    event = (
                        Submit(asked["gpus"], priority=asked["priority"])
                        if is_job
                        else Cancel(**asked)
                    )
                    self.handle(event, path.name, tuple(asked.get("command", ())))
                except InvalidEvent as error:
                    print(f"{path.name}: {error}", file=sys.stderr)
            path.unlink()

    def handle(self, event, request="", command=()):
        state, actions = self.scheduler.handle(self.state, event)
        self.journal.write(dumps((event, tuple(actions), request, command)).encode() + b"\n")
        os.fsync(self.journal.fileno())
        self.state = state
        self.note(actions, request, command)
        self.carry_out(actions)

    def note(self, actions, request, command):
        """All that the service knows besides the state. It follows from the journal."""
        self.seen.add(request)
        placed = [each.job for each in self.state.placed]
        self.devices = {job: devices for job, devices in self.devices.items() if job in placed}
        for action in actions:
            if isinstance(action, Accept):
                self.commands[action.job] = command
            elif isinstance(action, Start):
                taken = {device for devices in self.devices.values() for device in devices}
                self.devices[action.job] = [n for n in range(GPUS) if n not in taken][: action.gpus]

    def carry_out(self, actions):
        for action in actions:
            print(action, flush=True)
            if isinstance(action, Evict | Stop):
                self.kill(action.job)
            elif isinstance(action, Start):
                self.launch(action.job)

    def launch(self, job):
        """The job's processes inherit its lock, so it is held for just as long as one lives."""
        with self.file(job, "lock").open("w") as lock:
            if is_free(lock) and not self.file(job, "end").exists():
                self.file(job, "pid").unlink(missing_ok=True)
                devices = ",".join(map(str, self.devices[job]))
                subprocess.Popen(
                    [
                        "sh",
                        "-c",
                        WRAPPER,
                        "sh",
                        self.folder / "jobs" / str(job),
                        *self.commands[job],
                    ],
                    env={**os.environ, "CUDA_VISIBLE_DEVICES": devices},
                    pass_fds=[lock.fileno()],
                    start_new_session=True,
                )

    def kill(self, job):
        with self.file(job, "lock").open("w") as lock:
            while not is_free(lock):
                # It may have been started too lately to have written its pid.
                with suppress(FileNotFoundError, ValueError, ProcessLookupError):
                    os.killpg(int(self.file(job, "pid").read_text()), signal.SIGKILL)
                time.sleep(0.01)

    def file(self, job, suffix):
        return self.folder / "jobs" / f"{job}.{suffix}"


def is_free(lock):
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def ask(folder, **request):
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"{time.time_ns()}-{os.getpid()}.new"
    path.write_text(json.dumps(request))
    path.rename(path.with_suffix(".request"))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    verbs = parser.add_subparsers(dest="verb", required=True)
    submit = verbs.add_parser("submit")
    submit.add_argument("--gpus", type=int, default=1)
    submit.add_argument("--priority", type=int, default=0)
    submit.add_argument("command", nargs="+")
    verbs.add_parser("cancel").add_argument("job", type=int)
    verbs.add_parser("run").add_argument("--tick", type=float, default=1, help="in seconds")
    asked = vars(parser.parse_args())
    folder = asked.pop("folder").resolve()
    if asked.pop("verb") == "run":
        Service(folder).run(**asked)
    else:
        ask(folder, **asked)


if __name__ == "__main__":
    main()
