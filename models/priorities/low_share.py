"""What a minimum share promises, stated without the policy's own windows and counters."""

from schedspec import Breach, Moment, Monitor


class ShareNotDelivered(Breach):
    """The low tier waits and falls behind its share."""


def delivered(share: int, window: int, lag: int) -> Monitor:
    """In any t ticks with work, the low tier gets (share * t - lag) / window GPU-ticks or more."""

    def observe(moment: Moment, behind: int) -> int:
        low = [job for job in moment.state.jobs if job.priority <= 0]
        if len(low) == 0:
            return 0
        served = sum(job.need for job in low if job.id in moment.working)
        behind = max(behind + share - served * window, 0)
        if behind > lag:
            raise ShareNotDelivered("{} waits, and its tier falls behind its share", low[0].id)
        return behind

    terms = f"of {share} GPU-ticks in {window} ticks, within {lag}/{window} GPU-ticks"
    return Monitor(ShareNotDelivered, observe, 0, terms)


three_in_four = delivered(share=3, window=4, lag=17)
