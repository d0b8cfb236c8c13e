"""Run our commands, and find other people's."""

import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest

SPAMFILTER = Path(sys.executable).with_name("spamfilter")
HOOK = Path(sys.executable).with_name("spamfilter-hook")


def missing(what):
    """Skip a test that lacks something, except in CI, where everything must run."""
    if os.environ.get("CI"):
        pytest.fail(what)
    pytest.skip(what)


def require(name):
    """Return the path of an installed program."""
    return shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin") or missing(
        f"{name} is not installed"
    )


def spamfilter(*arguments, stdin=b"", status=0, **options):
    """Run the real command and check how it ended."""
    command = [SPAMFILTER, *map(str, arguments)]
    done = subprocess.run(command, input=stdin, capture_output=True, timeout=120, **options)
    assert b"Traceback" not in done.stderr, done.stderr.decode()
    assert done.returncode == status, done.stderr.decode()
    return done


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]
