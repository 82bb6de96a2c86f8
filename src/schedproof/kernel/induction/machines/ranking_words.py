"""The argument of `ranking.py` for one ranking, as a sketch of a proof."""

from schedproof.kernel.induction.machines.ranking import Ranking, Service

_WORK_AHEAD = "the work left in the other jobs that were live when that wait began"
_WHILE_IT_WAITS = {
    Service.IN_TURN: (
        f"no job that arrives meanwhile starts before it, so each tick lowers {_WORK_AHEAD}"
    ),
    Service.AFTER_ELDERS: f"each tick lowers {_WORK_AHEAD}",
    Service.WHEN_CLEAR: "each tick lowers the time until all running jobs have ended",
}
_WHILE_IT_WAITS_FOR_ROOM = "each tick lowers the time until the running jobs leave room for it"


def sketch_of(ranking: Ranking) -> tuple[str, ...]:
    job = "the oldest live job" if ranking.only_first else "a job"
    patience = ranking.patience.written()
    sentences = []
    if patience != "0":
        sentences.append(f"Call a job overdue once it has waited {_ticks(patience)}.")
        job = "the oldest live job is overdue and" if ranking.only_first else "an overdue job"
    if ranking.service is Service.AT_ONCE:
        since = "" if patience == "0" else " once it is overdue"
        sentences.append(f"The oldest live job runs in every tick{since}.")
    else:
        falls = _WHILE_IT_WAITS_FOR_ROOM if ranking.weight else _WHILE_IT_WAITS[ranking.service]
        most = "below D" if ranking.service is Service.WHEN_CLEAR else "at most (Q - 1) * D"
        sentences.append(f"While {job} waits, {falls}, which is {most}.")
        sentences.append(
            "It may be preempted and wait again, but only once for each tick of its own work."
            if ranking.interrupted
            else "Once it runs, it runs to its end."
        )
    if ranking.set_back_to:
        sentences.append("A job can lose work only before it is overdue, and once for each wait.")
    if ranking.only_first:
        sentences.append(
            f"So a job waits at most {_ticks(ranking.own_wait)} while it is the oldest, and is the "
            f"oldest for at most {ranking.own_work} ticks more. "
            "At most Q - 1 jobs are the oldest before it."
        )
    return (*sentences, f"Hence no job waits more than {_ticks(ranking.wait_bound)}.")


def _ticks(count: str) -> str:
    return f"{count} tick{'s' * (count != '1')}"
