"""The quick form of scripts/benchmarks/faults.py."""

import signal

import pytest

from tests.support.training_faults import Trial, crowd, read_only


@pytest.fixture
def trial(tmp_path, home):
    return Trial(tmp_path, home, size=150)


def test_killed_training_is_all_or_nothing(trial):
    assert trial.interrupt(signal.SIGKILL, 6)["unchanged"]


def test_ctrl_c_is_all_or_nothing(tmp_path, each_home):
    assert Trial(tmp_path, each_home, size=150).interrupt(signal.SIGINT, 3)["unchanged"]


def test_a_full_disk_is_named(trial):
    assert "temporary file" in trial.fill_disk(100_000)
    assert "model.sqlite" in trial.fill_disk(800_000)
    trial.finish()


def test_a_closed_pipe_leaves_the_model_whole(trial):
    assert trial.close_output() == ""


def test_a_read_only_home_scores_and_refuses_training():
    assert "model.sqlite" in read_only()


def test_eight_trainers_and_eight_readers(each_home):
    assert crowd(each_home, rounds=1) == 25
