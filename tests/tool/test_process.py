"""The command as a process: how it starts, and how it ends when it is cut off."""

import ast
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import crm

INTERRUPTED_START = """
import os, runpy, signal, sys

def interrupt(event, arguments):
    if event == "import" and arguments[0] == "numpy":
        os.kill(os.getpid(), signal.SIGINT)

signal.signal(signal.SIGINT, signal.default_int_handler)
sys.addaudithook(interrupt)
runpy.run_module("crm", run_name="__main__")
"""


def test_a_type_checker_sees_the_public_names_that_are_served():
    tree = ast.parse(Path(crm.__file__).read_text())
    block = next(node for node in tree.body if isinstance(node, ast.If))
    imported = {}
    exec(ast.unparse(block.body), imported)
    del imported["__builtins__"]
    assert imported == {name: getattr(crm, name) for name in crm.__all__}
    assert set(crm.__all__) <= set(dir(crm)) and not hasattr(crm, "lean")


@pytest.mark.slow
def test_ctrl_c_during_the_imports_prints_nothing():
    done = subprocess.run([sys.executable, "-c", INTERRUPTED_START], capture_output=True)
    assert (done.returncode, done.stderr) == (-signal.SIGINT, b"")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("example >&-", "crm: standard output is closed. To discard it, send it to /dev/null.\n"),
        ("example 1< /dev/null", "crm: standard output: Bad file descriptor\n"),
        ("example --typo 2>&-", ""),
    ],
)
def test_a_stream_that_cannot_be_written_gives_no_traceback(line, message):
    command = ["sh", "-c", f'"$0" -m crm {line}', sys.executable]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (2, "", message)


@pytest.mark.slow
@pytest.mark.parametrize("argument", ["example", "--help"])
def test_a_reader_that_has_left_is_no_fault(argument):
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "crm", argument]
    done = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (0, b"")
