"""What `tune` is asked."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from schedproof.kernel.replay.wait_limits import WaitLimits
from schedproof.tools.tune.results import Params

if TYPE_CHECKING:
    from schedproof.tools.tune.percentiles import Percentiles


@dataclass(frozen=True, kw_only=True)
class Aim:
    model: Path
    by: str | None = None
    """None on a machine of the user's, which has its own classes."""
    max_wait: WaitLimits | None = None
    percentiles: "Percentiles | None" = None

    def values(self, params: Params) -> Params:
        """As the policy gets them."""
        simulated = self.percentiles
        return {name: simulated.value(v) for name, v in params.items()} if simulated else params

    @property
    def searches(self) -> bool:
        return self.max_wait is not None or self.percentiles is None

    @property
    def classes(self) -> str:
        return self.by or "class"
