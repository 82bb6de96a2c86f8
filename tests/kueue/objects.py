"""Kueue objects for tests to write as YAML."""

from pathlib import Path

import yaml

from schedproof.project.kueue.machine import check_of
from schedproof.project.kueue.subjects import subjects_of
from schedproof.project.suite.model import read_model

CASES = Path(__file__).with_name("cases")
EXAMPLE = Path(__file__).parents[2] / "examples/kueue/cluster.yaml"
GPU = "nvidia.com/gpu"
BOTH = ["LessThanOrEqualToFinalShare", "LessThanInitialShare"]


def kueue(kind, name, version="v1beta2", **rest):
    return {
        "apiVersion": f"kueue.x-k8s.io/{version}",
        "kind": kind,
        "metadata": {"name": name},
        **rest,
    }


def groups(*quotas):
    """Each quota is a resource, a flavor, a nominal quota and any limits."""
    return [
        {"flavors": [{"name": f, "resources": [{"name": r, "nominalQuota": n, **limits}]}]}
        for r, f, n, limits in quotas
    ]


def queue(name, nominal=4, *, resource=GPU, limits=None, version="v1beta2", **spec):
    base = {
        "cohortName" if version == "v1beta2" else "cohort": "lab",
        "namespaceSelector": {},
        "resourceGroups": groups((resource, "h100", nominal, limits or {})),
    }
    return kueue("ClusterQueue", name, version, spec=base | spec)


def configuration(version="v1beta2", **rest):
    return {"apiVersion": f"config.kueue.x-k8s.io/{version}", "kind": "Configuration", **rest}


def written(source, name="in.yaml"):
    text = source if isinstance(source, str | bytes) else yaml.safe_dump_all(source)
    Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return Path(name)


def check_at(path):
    """Of its first cohort, as `verify` would make it."""
    subjects, errors = subjects_of([[path]], "")
    for error in errors:
        raise error
    return check_of(read_model(path, subjects[0].kueue), {})
