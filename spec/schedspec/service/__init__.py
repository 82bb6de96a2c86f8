"""The checked scheduler, for a real service: events go in, and a state and actions come out."""

from schedspec.service.actions import Accept, Action, Evict, Reject, Resize, Start, Stop
from schedspec.service.saving import dumps, loads
from schedspec.service.scheduler import Scheduler, ServiceState
from schedspec.service.validation import InvalidEvent

__all__ = [
    "Accept",
    "Action",
    "Evict",
    "InvalidEvent",
    "Reject",
    "Resize",
    "Scheduler",
    "ServiceState",
    "Start",
    "Stop",
    "dumps",
    "loads",
]
