"""Hostile mail is scored, stamped and learned within 2 s, in the memory that Sieve allows."""

import json
import os
import subprocess
import sys
from pathlib import Path

from tests.support.hostile import FLOODS


def test_floods():
    done = subprocess.run(
        [sys.executable, "-m", "tests.support.hostile", str(1 << 20), str(256 << 20)],
        cwd=Path(__file__).parents[2],
        env={**os.environ, "OPENBLAS_NUM_THREADS": "1"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    rows = list(map(json.loads, done.stdout.splitlines()))
    assert [row[:3] for row in rows] == [[name, None, True] for name in FLOODS]
    assert not [row for row in rows if row[3] > 2]
