"""Kill an in-place filter 100 times while procmail delivers 1,000 messages to the same mbox."""

from pathlib import Path

from tests.support.live_mbox import deliver_and_kill


def run(scratch: Path, corpora: Path) -> None:
    outcome = deliver_and_kill(scratch, deliveries=1000, kills=100)
    print("1,000 procmail deliveries, 100 kills of `filter --move-spam-to`")
    for name, count in outcome._asdict().items():
        print(f"{name.replace('_', ' '):<20} {count:>4}")
    if outcome.lost or outcome.damaged:
        raise SystemExit("Mail was lost or damaged.")
