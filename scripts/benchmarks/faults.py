"""Training under faults, at full length. Any outcome but a whole model fails an assertion."""

import signal
from pathlib import Path

from tests.support.redis import Redis
from tests.support.training_faults import Trial, crowd, read_only

# Enough mail for training to start its workers.
MESSAGES_PER_LABEL = 600
# On Redis, a kill that finds the lock held costs a few seconds' wait for its lease.
KILLS = {"SQLite": 200, "Redis": 20}


def run(scratch: Path, corpora: Path) -> None:
    with Redis(scratch / "faults-redis") as server:
        homes = {"SQLite": scratch / "faults", "Redis": server.make_home(scratch / "faults-shared")}
        for name, home in homes.items():
            trial = Trial(scratch, home, MESSAGES_PER_LABEL)
            for how, times in ((signal.SIGKILL, KILLS[name]), (signal.SIGINT, 20)):
                print(f"{name}, {how.name} {times} times: {dict(trial.interrupt(how, times))}")
            if name == "SQLite":
                for kilobytes in (100, 1000, 2500, 4000, 100_000):
                    print(f"Files up to {kilobytes:,} kB: {trial.fill_disk(1000 * kilobytes)}")
            print(f"{name}, eight trainers and eight readers: {crowd(home, 5)} learned, each once")
            trial.rewind()
            print(f"{name}, closed output: the model is whole. Said: {trial.close_output()!r}")
    first = Trial(scratch, scratch / "faults-first", MESSAGES_PER_LABEL, is_first=True)
    for how, times in ((signal.SIGKILL, KILLS["SQLite"]), (signal.SIGINT, 20)):
        print(f"A first training, {how.name} {times} times: {dict(first.interrupt(how, times))}")
    print(f"Read-only home: same scores. Training says: {read_only()}")
