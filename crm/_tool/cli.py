"""Run a command. Bad input ends in one message and exit status 2."""

import io
import json
import os
import shutil
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from crm._objects.archive import read
from crm._objects.policies import Certificate
from crm._objects.progress import progress_line
from crm._objects.results import Comparison, Report
from crm._tool.api import compare_table, evaluate_table, learn_table
from crm._tool.example import write_shop_log
from crm._tool.load import load_policy
from crm._tool.options import parser
from crm._tool.plot import check_plot, save_plot
from crm._tool.policy import table_policy


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        options = vars(parser().parse_args(argv))
        flags = Counter(filter(None, options.pop("given", [])))
        notes = [
            f"{flag} was given {times} times, and only the last counts."
            for flag, times in flags.items()
            if times > 1
        ]
        _COMMANDS[options.pop("command")](options, notes)
        sys.stdout.flush()
    except BrokenPipeError:
        # The reader, such as head, has all that it wants.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except KeyboardInterrupt:
        return 130
    except Exception as error:
        message = str(error)
        if _out_of_memory(error):
            message = (
                "there is not enough memory. Allow it more, or use fewer rows, features or actions."
            )
        elif not isinstance(error, ValueError | ImportError | OSError):
            raise
        elif isinstance(error, OSError) and error.filename:
            message = f"{error.filename}: {error.strerror}"
        print("crm:", message, file=sys.stderr)
        return 2
    return 0


def _out_of_memory(error: BaseException | None) -> bool:
    """A reader may have put an error of its own in place of the one that Arrow or DuckDB raised."""
    # DuckDB is optional, so its error is known by name. Arrow's is a MemoryError.
    named = type(error).__name__ == "OutOfMemoryException"
    return error is not None and (
        named or isinstance(error, MemoryError) or _out_of_memory(error.__context__)
    )


def _evaluate(options: dict[str, Any], notes: list[str]) -> None:
    as_json, plot, path = _taken_out(options, "policy")
    report = evaluate_table(**options, policy=None if path is None else load_policy(path))
    candidate = report.candidate or f"the policy in {path}"
    _show(replace(report, candidate=candidate, warnings=notes + report.warnings), as_json, plot)


def _compare(options: dict[str, Any], notes: list[str]) -> None:
    as_json, plot, paths = _taken_out(options, "policy")
    reports = compare_table(**options, policy={path: load_policy(path) for path in paths})
    for report in reports.values():
        report.warnings[:0] = notes
    _show(reports, as_json, plot)


def _taken_out(options: dict[str, Any], name: str) -> tuple[bool, str | None, Any]:
    """The options that the command itself serves. The rest are left as the function's arguments."""
    check_plot(options["plot"])
    if pairs := options.get("reward_model"):
        options["reward_model"] = dict(pair.rpartition("=")[::2] for pair in pairs)
        if "" in options["reward_model"] or len(options["reward_model"]) < len(pairs):
            raise ValueError("--reward-model takes one LABEL=COL for each action, as in a=model_a")
    return options.pop("json"), options.pop("plot"), options.pop(name)


def _show(result: Report | Certificate | Comparison, as_json: bool, plot: str | None) -> None:
    print(json.dumps(result.to_dict(), allow_nan=False) if as_json else result)
    save_plot(result, plot)


def _learn(options: dict[str, Any], notes: list[str]) -> None:
    as_json, plot, path = _taken_out(options, "out")
    out = Path(path)
    if plot is not None and Path(plot).resolve() == out.resolve():
        raise ValueError("--plot and --out must name different files")
    if not out.parent.is_dir():
        raise ValueError(f"--out names the folder {out.parent}, which does not exist")
    if out.exists() and not out.is_file():
        raise ValueError(f"--out must name a file; {out} is something else")
    if out.exists() and out.stat().st_size:
        try:
            read(out)
        except ValueError:
            raise ValueError(f"--out would replace {out}, which is not a policy file") from None
    result = learn_table(**options)
    result.policy.save(out)
    _show(replace(result, warnings=notes + result.warnings), as_json, plot)
    if not as_json:
        print(f"Saved:     {out}")


def _predict(options: dict[str, Any], notes: list[str]) -> None:
    from crm._tool.batches import Reading
    from crm._tool.serve import write_predictions

    seed = options["seed"]
    if seed is not None and (seed < 0 or not options["sample"]):
        raise ValueError("--seed needs --sample, and must be 0 or more")
    rng = np.random.default_rng(seed) if options["sample"] else None
    policy = table_policy(load_policy(options["policy"]))
    reading = Reading(options["encoding"], warnings=notes)
    # Nothing is printed until the last row has been checked.
    with tempfile.TemporaryFile("w+", encoding="utf-8", newline="") as spool:
        with progress_line("predict", enabled=True):
            write_predictions(policy, options["table"], reading, options["keep"], rng, spool)
        spool.seek(0)
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8")
        shutil.copyfileobj(spool, sys.stdout)
    for note in notes:
        print("crm: warning:", note, file=sys.stderr)


_COMMANDS: dict[str, Callable[[dict[str, Any], list[str]], None]] = {
    "evaluate": _evaluate,
    "compare": _compare,
    "learn": _learn,
    "predict": _predict,
    "example": lambda options, notes: write_shop_log(),
}
