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

_GIVEN_PORTS = set()
_TEST_PROCESS = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))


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
    """Return a port that is free, and that no earlier call gave: its server may not be up yet."""
    while True:
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            port = probe.getsockname()[1]
        # Each of the two test processes keeps to its own half of the ports.
        if port not in _GIVEN_PORTS and port // 2 % 2 == _TEST_PROCESS % 2:
            _GIVEN_PORTS.add(port)
            return port
