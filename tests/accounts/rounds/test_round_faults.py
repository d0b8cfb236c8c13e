"""Short forms of the trials in `scripts/benchmark round_faults`."""

import pytest

from tests.support.round_faults import TRIALS, open_server, upgrade_trial


def assert_it_outlasts_faults(trial, tmp_path):
    assert trial.kill(stride=47) >= 4
    status, said = trial.fill_disk(16_384)
    assert status == 1 and str(tmp_path) in said and "size of files" in said


@pytest.mark.parametrize("name", TRIALS)
def test_the_work_is_finished_after_a_kill_or_a_full_disk(name, tmp_path):
    assert_it_outlasts_faults(TRIALS[name](tmp_path / "trial", "mbox", 3), tmp_path)


def test_an_upgrade_is_finished_after_a_kill_or_a_full_disk(tmp_path):
    assert_it_outlasts_faults(upgrade_trial(tmp_path / "trial"), tmp_path)


@pytest.mark.parametrize(
    ("name", "server", "deaths"),
    [("run", "imap without MOVE", 3), ("undo", "old imap", 2), ("review", "old imap", 5)],
)
def test_a_move_on_a_server_is_finished_after_a_kill_or_a_cut(name, server, deaths, tmp_path):
    with open_server(server) as account:
        trial = TRIALS[name](tmp_path / "trial", account, 3)
        assert trial.kill_in_moves() == deaths
        trial.cut_after_copy()
