"""The commands. Each has a folder here with its flags, its work and its report.

To add a command, name its folder in `COMMANDS`, and give the folder two modules:

- `flags.py` has `PURPOSE`, a line for `--help`, and `declare(parser)`. It imports nothing slow.
- `command.py` has `run(arguments)`, which gives the exit status. It may raise `BadInput`.
"""

COMMANDS = {
    "init": "init",
    "verify": "verify",
    "replay": "replay",
    "tune": "tune",
    "mutate": "mutate",
    "paper": "paper",
    "simulate": "simulate",
    "stability": "stability",
    "study": "study",
    "audit": "audit",
    "import": "kueue",
    "fix": "fix",
}
"""The folder of each command, in the order of `--help`."""
