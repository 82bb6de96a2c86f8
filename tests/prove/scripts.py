"""Loads proof scripts as the runner does: with their folder on the path."""

import runpy
import sys
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

from schedproof.kernel.theorems.statement import theorems_of

ROOT = Path(__file__).parents[2]


def names_in(path):
    with patch.object(sys, "path", [str(path.parent), *sys.path]):
        return SimpleNamespace(**runpy.run_path(str(path)))


def load(path):
    return {theorem.name: theorem for theorem in theorems_of(names_in(path))}
