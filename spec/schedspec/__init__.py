"""The reference scheduler: immutable records and pure transitions, on the standard library."""

from schedspec.arrival import refusal
from schedspec.base import base_machine
from schedspec.events import Cancel, Crash, Event, Fail, Finish, Recover, Return, Submit, Tick
from schedspec.features.admission import Admission, Queue, Rejection
from schedspec.features.kinds import GpuKind
from schedspec.features.leases import Leases
from schedspec.features.nodes import Layout, Lease, Node
from schedspec.features.open_ended import ENDLESS, UNKNOWN
from schedspec.features.pinning import EvictedPinned
from schedspec.features.preemption import Preemption
from schedspec.features.tenants import Tenant
from schedspec.features.wake_ups import Decisions
from schedspec.grants import NotLive, OverCapacity
from schedspec.machine import (
    AgainAndAgain,
    Always,
    Counter,
    Drains,
    Eventually,
    EveryJobLeaves,
    Family,
    FinitelyOften,
    Machine,
    NeverRaises,
    NeverSpins,
    Serial,
)
from schedspec.moment import Breach, Moment, Monitor
from schedspec.named import Attributes, Resources, Speeds
from schedspec.records import Decision, Grant, Job, Policy, State, View
from schedspec.rules import Rules
from schedspec.scope import Kind, Scope
from schedspec.transition import initial_state, step
from schedspec.wording import Counterexample, Wording

__all__ = [
    "ENDLESS",
    "UNKNOWN",
    "Admission",
    "AgainAndAgain",
    "Always",
    "Attributes",
    "Breach",
    "Cancel",
    "Counter",
    "Counterexample",
    "Crash",
    "Decision",
    "Decisions",
    "Drains",
    "Event",
    "Eventually",
    "EveryJobLeaves",
    "EvictedPinned",
    "Fail",
    "Family",
    "Finish",
    "FinitelyOften",
    "GpuKind",
    "Grant",
    "Job",
    "Kind",
    "Layout",
    "Lease",
    "Leases",
    "Machine",
    "Moment",
    "Monitor",
    "NeverRaises",
    "NeverSpins",
    "Node",
    "NotLive",
    "OverCapacity",
    "Policy",
    "Preemption",
    "Queue",
    "Recover",
    "Rejection",
    "Resources",
    "Return",
    "Rules",
    "Scope",
    "Serial",
    "Speeds",
    "State",
    "Submit",
    "Tenant",
    "Tick",
    "View",
    "Wording",
    "base_machine",
    "initial_state",
    "refusal",
    "step",
]
