"""The eight methods on Fashion-MNIST, and how L2 and LPR respond to penalty, logger and size."""

import warnings
from itertools import product

from runner import Record, run, timed

import crm
from support.internals import METHODS
from support.protocol import LOGGED, LOGGER_TRAIN, fashion_trial

RIVALS = ("ips-l2", "ips-lpr", "poem-l2")
PENALTIES = (1e-1, 1e-2, 1e-3, 1e-4, 1e-5, 1e-6)


def measure(
    method: str, seed: int, n_logger_train: int, rows: int, penalty: float | None
) -> Record:
    trial = fashion_trial(seed, n_logger_train, rows)
    policy, seconds = trial.logger, 0.0
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        if method != "logger":
            policy, seconds = timed(
                crm.learn,
                trial.log,
                method,
                trial.logger,
                penalty=penalty,
                seed=seed,
                progress=False,
            )
    softmax, argmax = trial.rewards(policy)
    converged = not any("converge" in str(warning.message) for warning in caught)
    return {"softmax": softmax, "argmax": argmax, "seconds": seconds, "converged": converged}


if __name__ == "__main__":
    grids = [
        (("logger", *METHODS), range(10), [LOGGER_TRAIN], [LOGGED], [None]),
        (RIVALS, range(5), [LOGGER_TRAIN], (300, 1000, 3000, 10_000), [None]),
        (("logger", *RIVALS), range(5), (10, 50, 200), [LOGGED], [None]),
        (
            ("ips-l2", "ips-lpr", "wnll-l2", "wnll-lpr"),
            range(2),
            [LOGGER_TRAIN],
            [LOGGED],
            PENALTIES,
        ),
    ]
    names = ("method", "seed", "n_logger_train", "rows", "penalty")
    jobs = [dict(zip(names, job, strict=True)) for grid in grids for job in product(*grid)]
    run("learning", measure, jobs)
