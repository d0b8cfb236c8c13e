"""Short forms of the trials in `scripts/benchmark round_faults`."""

from functools import partial

import pytest

from tests.support.round_faults import run_trial, undo_trial, upgrade_trial

TRIALS = {
    "run": partial(run_trial, kind="mbox", size=3),
    "undo": partial(undo_trial, kind="mbox", size=3),
    "upgrade": upgrade_trial,
}


@pytest.mark.parametrize("name", TRIALS)
def test_the_work_is_finished_after_a_kill_or_a_full_disk(name, tmp_path):
    trial = TRIALS[name](tmp_path / "trial")
    assert trial.kill(stride=47) >= 4
    status, said = trial.fill_disk(16_384)
    assert status == 1 and str(tmp_path) in said
