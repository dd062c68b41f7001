"""How often the audit withdraws a clean log's guarantee, and lets a false one stand."""

from collections import Counter
from unittest import mock

import numpy as np
from audit_logs import CASES, CLEAN, FAULTY
from runner import Record, run

from crm._evaluation import audit

JOBS = [
    *({"case": case.__name__, "clean": True, "logs": 1000} for case in CLEAN),
    *({"case": case.__name__, "clean": False, "logs": 100} for case in FAULTY),
]


def outcomes(case: str, logs: int) -> Counter[str]:
    """In how many logs the run stops, the guarantee is withdrawn, and one stands that is false."""
    counts = Counter(stopped=0, withdrawn=0, false=0)
    for seed in range(logs):
        try:
            answer = CASES[case](np.random.default_rng([1, seed]))
        except ValueError:
            counts["stopped"] += 1
            continue
        if answer.result.withdrawn:
            counts["withdrawn"] += 1
        elif answer.is_false:
            counts["false"] += 1
    return counts


def measure(case: str, clean: bool, logs: int) -> Record:
    record: Record = dict(outcomes(case, logs))
    if not clean:
        with mock.patch.multiple(audit, LOG_CHECKS=[], POLICY_CHECKS=[]):
            record["false_unaudited"] = outcomes(case, logs)["false"]
    return record


if __name__ == "__main__":
    run("audit_validity", measure, JOBS)
