from schedproof.proofs import main, theorem

SLACK = 1


def halve(gpus: int) -> int:
    return gpus // 2


def close_to(total: int, gpus: int) -> bool:
    return gpus - SLACK <= total <= gpus


theorem(
    "halves",
    about=halve,
    given=[lambda gpus: gpus >= 0],
    then=[lambda gpus, result: close_to(2 * result, gpus)],
)

if __name__ == "__main__":
    main()
