"""Every failure exits with 2, since 1 means "replace"; and Ctrl-C ends a run at once."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

COMMAND = [sys.executable, "-m", "anchorjax"]


def ends_with_two(words, **streams):
    done = subprocess.run(words, stderr=subprocess.PIPE, text=True, **streams)
    assert (done.returncode, done.stderr.count("\n"), done.stderr[:6]) == (2, 1, "error:")
    return done.stderr


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="there is no device that is always full")
def test_a_full_disk(labels):
    with Path("/dev/full").open("w") as full:
        assert "No space" in ends_with_two([*COMMAND, "inspect", labels], stdout=full)


@pytest.mark.parametrize("words", [["--help"], ["--version"], ["inspect"]])
def test_a_pipe_that_nobody_reads(labels, words):
    reader, writer = os.pipe()
    os.close(reader)
    ends_with_two([*COMMAND, *words, labels], stdout=writer)
    os.close(writer)


def test_a_closed_output(labels):
    ends_with_two(["sh", "-c", 'exec "$@" >&-', "sh", *COMMAND, "inspect", labels])


@pytest.mark.parametrize("fault", ["TypeError", "EOFError"])
def test_a_fault_of_our_own(labels, fault):
    program = f"import anchorjax.cli.inspect as x, anchorjax.__main__ as m\ndef f(*_): raise {fault}\n"
    words = [sys.executable, "-c", f"{program}x.diagnose = f; m.main()", "inspect", labels]
    assert fault in ends_with_two(words)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([], "Commands:"),
        (["fit"], "LABELS"),
        (["fit", "a", "-k", "x"], "integer"),
        (["fit", "--sise"], "--size"),
    ],
)
def test_a_wrong_command_line(words, message):
    done = subprocess.run([*COMMAND, *words], capture_output=True, text=True)
    assert done.returncode == 2 and message in done.stderr


def test_ctrl_c(labels):
    # A job in the background inherits deafness to the signal.
    program = (
        "import signal as s, anchorjax.__main__ as m; s.signal(s.SIGINT, s.default_int_handler); m.main()"
    )
    words = [sys.executable, "-X", "importtime", "-c", program, "sweep", labels]
    with subprocess.Popen(words, stderr=subprocess.PIPE, text=True) as process:
        next(line for line in process.stderr if line.endswith(" jax\n"))
        time.sleep(0.2)
        process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.stderr.read()
    assert process.returncode == 130
