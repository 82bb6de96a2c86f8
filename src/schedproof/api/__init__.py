"""What `import schedproof` offers. Import these names from there."""

from schedproof.api.arguments import InvalidArgument
from schedproof.api.calls import check, verify
from schedproof.api.report import Report, Result
from schedproof.api.trace import Trace
from schedproof.kernel.findings import Verdict

__all__ = ["InvalidArgument", "Report", "Result", "Trace", "Verdict", "check", "verify"]
