"""Run a command. Bad input ends in one message and exit status 2."""

import io
import json
import os
import shutil
import sys
import tempfile
from argparse import Namespace
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import cast

import numpy as np

from crm._objects import archive
from crm._objects.policy import Certificate
from crm._objects.progress import progress_line
from crm._objects.results import Comparison, Report
from crm._tool.api import compare_table, evaluate_table, learn_table
from crm._tool.example import write_shop_log
from crm._tool.load import load_policy
from crm._tool.log_options import LogOptions
from crm._tool.options import parser
from crm._tool.plot import check_file, plot
from crm._tool.policy import table_policy


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        options = parser().parse_args(argv)
        if getattr(options, "plot", None) is not None:
            check_file(options.plot)
        _COMMANDS[options.command](options)
        sys.stdout.flush()
    except BrokenPipeError:
        # The reader, such as head, has all that it wants.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except KeyboardInterrupt:
        return 130
    except Exception as error:
        message = _message_for(error)
        if message is None:
            raise
        print("crm:", message, file=sys.stderr)
        return 2
    return 0


def _message_for(error: Exception) -> str | None:
    """None for an error that is no fault of the input, whose traceback should be seen."""
    if _out_of_memory(error):
        return "there is not enough memory. Allow it more, or use fewer rows, features or actions."
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    if isinstance(error, ValueError | ImportError | OSError):
        return str(error)
    return None


def _out_of_memory(error: BaseException | None) -> bool:
    """A reader may have put an error of its own in place of the one that Arrow or DuckDB raised."""
    if error is None:
        return False
    # DuckDB is optional, so its error is known by name. Arrow's is a MemoryError.
    if isinstance(error, MemoryError) or type(error).__name__ == "OutOfMemoryException":
        return True
    return _out_of_memory(error.__context__)


def _evaluate(options: Namespace) -> None:
    report = evaluate_table(
        options.table,
        target=options.target,
        target_action=options.target_action,
        uniform=options.uniform,
        policy=None if options.policy is None else load_policy(options.policy),
        always=options.always,
        baseline=options.baseline,
        baseline_action=options.baseline_action,
        reward_model=_reward_model(options.reward_model),
        anytime=options.anytime,
        delta=options.delta,
        **_log_options(options),
    )
    candidate = report.candidate or f"the policy in {options.policy}"
    warnings = _repeated_flags(options) + report.warnings
    _show(replace(report, candidate=candidate, warnings=warnings), options)


def _compare(options: Namespace) -> None:
    reports = compare_table(
        options.table,
        target=options.target,
        target_action=options.target_action,
        uniform=options.uniform,
        policy={path: load_policy(path) for path in options.policy},
        always=options.always,
        baseline=options.baseline,
        baseline_action=options.baseline_action,
        reward_model=_reward_model(options.reward_model),
        anytime=options.anytime,
        delta=options.delta,
        **_log_options(options),
    )
    for report in reports.values():
        report.warnings[:0] = _repeated_flags(options)
    _show(reports, options)


def _learn(options: Namespace) -> None:
    out = Path(options.out)
    if options.plot is not None and Path(options.plot).resolve() == out.resolve():
        raise ValueError("--plot and --out must name different files")
    _check_out(out)
    result = learn_table(
        options.table,
        features=options.features,
        categorical=options.categorical,
        baseline=options.baseline,
        baseline_action=options.baseline_action,
        delta=options.delta,
        explore=options.explore,
        seed=options.seed,
        **_log_options(options),
    )
    result.policy.save(out)
    _show(replace(result, warnings=_repeated_flags(options) + result.warnings), options)
    if not options.json:
        print(f"Saved:     {out}")


def _check_out(out: Path) -> None:
    if not out.parent.is_dir():
        raise ValueError(f"--out names the folder {out.parent}, which does not exist")
    if out.exists() and not out.is_file():
        raise ValueError(f"--out must name a file; {out} is something else")
    if out.exists() and out.stat().st_size:
        try:
            archive.read(out)
        except ValueError:
            raise ValueError(f"--out would replace {out}, which is not a policy file") from None


def _predict(options: Namespace) -> None:
    from crm._tool.batches import Reading
    from crm._tool.serve import write_predictions

    if options.seed is not None and (options.seed < 0 or not options.sample):
        raise ValueError("--seed needs --sample, and must be 0 or more")
    rng = np.random.default_rng(options.seed) if options.sample else None
    policy = table_policy(load_policy(options.policy))
    reading = Reading(encoding=options.encoding, warnings=_repeated_flags(options))
    # Nothing is printed until the last row has been checked.
    with tempfile.TemporaryFile("w+", encoding="utf-8", newline="") as spool:
        with progress_line("predict", enabled=True):
            write_predictions(
                policy, options.table, reading=reading, keep=options.keep, rng=rng, file=spool
            )
        spool.seek(0)
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8")
        shutil.copyfileobj(spool, sys.stdout)
    for note in reading.warnings:
        print("crm: warning:", note, file=sys.stderr)


def _log_options(options: Namespace) -> LogOptions:
    return cast(LogOptions, {name: getattr(options, name) for name in LogOptions.__annotations__})


def _reward_model(pairs: list[str] | None) -> dict[Hashable, str] | None:
    if pairs is None:
        return None
    columns: dict[Hashable, str] = {}
    for pair in pairs:
        label, _, column = pair.rpartition("=")
        if not label or label in columns:
            raise ValueError("--reward-model takes one LABEL=COL for each action, as in a=model_a")
        columns[label] = column
    return columns


def _repeated_flags(options: Namespace) -> list[str]:
    uses = Counter(flag for flag in getattr(options, "given", []) if flag is not None)
    return [
        f"{flag} was given {times} times, and only the last counts."
        for flag, times in uses.items()
        if times > 1
    ]


def _show(result: Report | Certificate | Comparison, options: Namespace) -> None:
    if options.json:
        print(json.dumps(result.to_dict(), allow_nan=False))
    else:
        print(result)
    if options.plot is not None:
        plot(result, options.plot)


_COMMANDS: dict[str, Callable[[Namespace], None]] = {
    "evaluate": _evaluate,
    "compare": _compare,
    "learn": _learn,
    "predict": _predict,
    "example": lambda options: write_shop_log(),
}
