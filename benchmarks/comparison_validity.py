"""How often a comparison of policies is wrong, for each allowed combination of its options."""

from comparison_failures import CONTROLS, Setting, failures, settings
from runner import Record, run

JOBS = [
    {"world": world, "call": call, "options": list(options), "logs": 1000, "delta": 0.05}
    for world, call, options in [*CONTROLS, *settings()]
]


def measure(world: str, call: str, options: list[str], logs: int, delta: float) -> Record:
    setting = Setting(world, call, tuple(options))
    return {"control": setting in CONTROLS} | failures(setting, logs, delta)


if __name__ == "__main__":
    run("comparison_validity", measure, JOBS)
