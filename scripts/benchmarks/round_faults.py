"""Rounds, undo, review and the upgrade from format 1 under faults. A wrong end fails a trial."""

from collections import Counter
from pathlib import Path

from tests.support.round_faults import SERVERS, TRIALS, open_server, upgrade_trial

# Enough for an mbox to outgrow the databases, so that either can be what fills the disk.
MESSAGES_PER_LABEL = 400
KILOBYTES = (0, 1, 4, 16, 32, 48, 64, 96, 128, 192, 256, 320, 384, 512, 768, 1024, 4096)


def run(scratch: Path, corpora: Path) -> None:
    for name, make in TRIALS.items():
        for kind in ("maildir", "mbox"):
            few = make(scratch / f"{name}-{kind}-few", kind, 3)
            many = make(scratch / f"{name}-{kind}-many", kind, MESSAGES_PER_LABEL)
            _try(f"{name}, {kind}", few, many)
        for server in SERVERS:
            with open_server(server) as account:
                trial = make(scratch / f"{name}-{server}", account, 3)
                _try(f"{name}, {server}", trial, trial)
    upgrade = upgrade_trial(scratch / "upgrade")
    _try("run on format 1", upgrade, upgrade)


def _try(title, to_kill, to_fill):
    print(f"{title}: killed at each of {to_kill.kill()} steps, and finished each time", flush=True)
    endings = Counter(to_fill.fill_disk(1024 * size) for size in KILOBYTES)
    for (status, said), count in endings.items():
        print(f"  disk full {count} times, exit {status}: {said}", flush=True)
