"""`spamfilter doctor`. Each run names a home for the hook, so that none reads a real model."""

import shlex
import signal

import pytest

from tests.support.daemon import Daemon, ruin, train
from tests.support.programs import HOOK, spamfilter
from tests.support.redis import PASSWORD, Redis


def doctor(*hook_options, status):
    command = shlex.join(map(str, [HOOK, *hook_options]))
    return spamfilter("doctor", "--hook", command, status=status).stdout.decode()


def test_all_is_well_with_and_without_the_daemon(home):
    train(home)
    assert "the hook scores alone" in doctor("--home", home, status=0)
    with Daemon(home) as daemon:
        report = doctor("--home", home, status=0)
    assert f"{daemon.socket} answered from {home}" in report
    assert "100 ham and 100 spam" in report
    assert "; probability=" in report


def test_a_home_too_deep_for_a_sockets_address(tmp_path, monkeypatch):
    home = tmp_path / ("deep" * 30)
    train(home)
    monkeypatch.setenv("SPAMFILTER_HOME", str(home))
    assert "none at" in doctor("--home", home, status=0)
    monkeypatch.chdir(home)
    with Daemon(".") as daemon:
        daemon.stop(signal.SIGKILL)
        daemon.start()
        assert f"answered from {home}" in doctor("--home", home, status=0)
    assert not daemon.socket.exists()


def test_no_training(home):
    report = doctor("--home", home, status=1)
    assert "FIX training" in report
    assert "reason=untrained" in report


def test_a_ruined_model(home):
    train(home)
    ruin(home)
    assert "cannot use the model" in doctor("--home", home, status=1)


def test_the_hook_reads_another_model(home, tmp_path):
    train(home)
    report = doctor("--home", tmp_path / "other", status=1)
    assert f"the hook reads {tmp_path / 'other'}, but training writes to {home}" in report
    assert f"{HOOK} --home {home}" in report


def test_the_daemon_reads_another_model(home, tmp_path):
    train(home)
    with Daemon(tmp_path / "other", "--socket", home / "spamd.sock"):
        assert f"but training writes to {home}" in doctor("--home", home, status=1)


def test_the_daemon_has_old_settings_or_has_died(home):
    train(home)
    with Daemon(home) as daemon:
        (home / "config.toml").write_text("spam_cutoff = 0.9")
        assert "other cut-offs" in doctor("--home", home, status=1)
        daemon.stop(signal.SIGKILL)
        assert "gave no verdict" in doctor("--home", home, status=1)


def test_a_store_that_only_the_environment_names(home, tmp_path, monkeypatch):
    with Redis(tmp_path / "redis") as server:
        monkeypatch.setenv("SPAMFILTER_STORE", server.url)
        train(home)
        report = doctor("--home", home, status=1)
        assert "only because SPAMFILTER_STORE is set" in report
        assert "as training does" not in report
        server.make_home(home)
        report += doctor("--home", home, status=0)
    assert PASSWORD not in report


def test_users_training_that_nothing_reads(home):
    train(home)
    train(home, 1, user="pat")
    assert "names no user" in doctor("--home", home, status=1)
    with Daemon(home):
        assert "with --per-user" in doctor("--home", home, "--user", "pat", status=1)
    with Daemon(home, "--per-user"):
        assert "names no user" in doctor("--home", home, status=1)
        assert "training of pat" in doctor("--home", home, "--user", "pat", status=0)


def test_a_mistyped_option(home):
    assert "reason=bad-arguments" in doctor("--hom", home, status=1)


@pytest.mark.parametrize(
    ("command", "complaint"),
    [("/no/such/hook", "did not run"), ("/bin/false", "exited with 1"), ("/bin/true", "whole")],
)
def test_a_broken_hook(command, complaint):
    assert complaint in spamfilter("doctor", "--hook", command, status=1).stdout.decode()
