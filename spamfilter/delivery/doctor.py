"""Send a message through the hook as a mail server would, and see whose model answers."""

import glob
import json
import os
import resource
import shlex
import shutil
import socket
import subprocess
import sysconfig
from collections.abc import Iterator
from typing import Any

from spamfilter.config import CONFIG_NAME, load_config
from spamfilter.delivery.client import DAEMON_SECONDS, approach_socket
from spamfilter.engine.spam_filter import SpamFilter
from spamfilter.errors import ConfigError, SpamfilterError
from spamfilter.message.stamp import VERDICT_HEADER
from spamfilter.results import Status
from spamfilter.system.findings import Finding

# Dovecot's limits, the tightest among mail programs.
HOOK_SECONDS = 10
HOOK_ADDRESS_BYTES = 256 << 20

SAMPLE = b"""From: doctor@example.org
To: inbox@example.org
Subject: A test of the spam filter

This message checks the way from the mail server to the model. It is delivered nowhere.
"""


def examine(home: str, hook_command: str | None, *, with_hook: bool) -> Iterator[Finding]:
    """Check the hook against the model in `home`, which is the one that training writes to."""
    try:
        with SpamFilter(home) as spam_filter:
            status = spam_filter.status()
    except SpamfilterError as error:
        yield Finding("training", f"cannot use the model in {home}", str(error))
        return
    learned = f"{status.ham:,} ham and {status.spam:,} spam"
    yield Finding("training", f"writes to {status.store}, which holds {learned}", status.advice)
    if not with_hook:
        return

    command = _hook_command(hook_command)
    try:
        stamp, trace = _deliver(command)
    except _HookError as error:
        fix = f"Run `{shlex.join(command)} --trace < MESSAGE` to see why, or install it again."
        yield Finding("hook", str(error), fix)
        return
    yield Finding("hook", f"{shlex.join(command)} passed a message on whole")
    if "home" not in trace:
        yield _check_stamp(stamp, trace)
        return

    daemon = None
    if trace.get("daemon") == "answered":
        daemon = _ask_status(trace["socket"])
        model = _check_daemon(trace["socket"], daemon, status)
    else:
        yield _check_missing_daemon(trace)
        model = _check_own_model(trace["home"], status, command[0])
    yield model
    # The verdict of another model would only mislead.
    if not model.fix:
        yield from _check_users(home, trace.get("user", ""), daemon)
        yield _check_stamp(stamp, trace)


class _HookError(Exception):
    """The hook did not pass the message on."""


def _hook_command(given: str | None) -> list[str]:
    if given:
        try:
            command = [os.path.expanduser(word) for word in shlex.split(given)]
        except ValueError as error:
            raise ConfigError(f"Cannot read --hook: {error}.") from error
        if not command or not os.path.isabs(command[0]):
            raise ConfigError(
                "--hook must start with a full path: mail servers set their own PATH."
            )
        return command
    places = os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()])
    if not (installed := shutil.which("spamfilter-hook", path=places)):
        raise ConfigError("Cannot find spamfilter-hook. Give its full path with --hook.")
    return [os.path.abspath(installed)]


def _deliver(command: list[str]) -> tuple[str, dict[str, str]]:
    """Return the value of the hook's stamp, and what it traced."""
    try:
        done = subprocess.run(
            [*command, "--trace"],
            input=SAMPLE,
            capture_output=True,
            env={},
            cwd="/",
            timeout=HOOK_SECONDS,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (HOOK_ADDRESS_BYTES,) * 2),
        )
    except (OSError, subprocess.SubprocessError) as error:
        raise _HookError(f"{command[0]} did not run: {error}") from error
    lines = os.fsdecode(done.stderr).splitlines()
    if done.returncode:
        raise _HookError(" ".join([f"{command[0]} exited with {done.returncode}.", *lines[-1:]]))
    name, _, stamp = done.stdout.partition(b"\n")[0].decode(errors="replace").partition(": ")
    if name != VERDICT_HEADER or not done.stdout.endswith(SAMPLE):
        raise _HookError(f"{command[0]} did not return the message whole and stamped")
    return stamp, {name: text for name, _, text in (line.partition(": ") for line in lines)}


def _check_stamp(stamp: str, trace: dict[str, str]) -> Finding:
    fix = None
    if stamp.startswith("unscored"):
        fix = trace.get("error", "Look the reason up in docs/daemon.md.")
    return Finding("stamp", f"{VERDICT_HEADER}: {stamp}", fix)


def _check_missing_daemon(trace: dict[str, str]) -> Finding:
    path, fault = trace["socket"], trace.get("daemon", "no answer")
    if fault == "absent":
        return Finding("daemon", f"none at {path}, so the hook scores alone, which is slower")
    return Finding(
        "daemon",
        f"{path} gave no verdict ({fault}), so the hook scores alone",
        "Restart `spamfilter serve`, or remove the socket if you no longer want the daemon.",
    )


def _check_own_model(hook_home: str, ours: Status, program: str) -> Finding:
    if not _same_path(hook_home, ours.home):
        mended = shlex.join([program, "--home", ours.home])
        return Finding(
            "model",
            f"the hook reads {hook_home}, but training writes to {ours.home}",
            f"Mail servers pass on no SPAMFILTER_HOME. Put `{mended}` in your recipe, "
            f"and give doctor --hook {shlex.quote(mended)} to check it.",
        )
    variable = os.environ.get("SPAMFILTER_STORE")
    if variable and variable != _store_in_file(ours.home):
        settings = os.path.join(ours.home, CONFIG_NAME)
        return Finding(
            "model",
            f"training uses {ours.store} only because SPAMFILTER_STORE is set",
            f"Mail servers do not pass that on. Set `store` in {settings}.",
        )
    return Finding("model", f"the hook reads {ours.store}, as training does")


def _store_in_file(home: str) -> str:
    variable = os.environ.pop("SPAMFILTER_STORE")
    try:
        return load_config(home).store
    finally:
        os.environ["SPAMFILTER_STORE"] = variable


def _ask_status(path: str) -> dict[str, Any] | None:
    try:
        with socket.socket(socket.AF_UNIX) as daemon, daemon.makefile("rb") as reply:
            daemon.settimeout(DAEMON_SECONDS)
            daemon.connect(approach_socket(path))
            daemon.sendall(b"STATUS SPAMC/1.5\r\n\r\n")
            answer = json.loads(reply.read().partition(b"\r\n\r\n")[2])
        return {**answer, "model": Status(**answer["model"])}
    except (OSError, ValueError, TypeError, KeyError):
        return None


def _check_users(home: str, user: str, daemon: dict[str, Any] | None) -> Iterator[Finding]:
    """Look for users' training that no delivery reads."""
    has_models = bool(glob.glob(os.path.join("users", "*.sqlite"), root_dir=home))
    if daemon and not daemon["per_user"]:
        if has_models or user:
            text = "the daemon reads only the site's model, and no user's own training"
            yield Finding("users", text, "Run `spamfilter serve` with --per-user.")
    elif user:
        yield Finding("users", f"the hook adds the training of {user} to the site's")
    elif daemon or has_models:
        text = "users have models of their own, but the hook names no user, so it reads none"
        fix = (
            "The milter cannot name one either. Stamp mail with the hook's --user, as in "
            "docs/server-recipes.md, and give doctor's --hook a --user too."
        )
        yield Finding("users", text, fix)


def _check_daemon(path: str, daemon: dict[str, Any] | None, ours: Status) -> Finding:
    if not daemon:
        text = f"{path} answered, but cannot say which model it reads"
        return Finding("daemon", text, "Read the daemon's log, then restart it.")
    theirs = daemon["model"]
    text, fix = f"{path} answered from {theirs.store}", None
    if not _same_path(theirs.store, ours.store):
        text += f", but training writes to {ours.store}"
        fix = (
            f"Run the daemon with --home {shlex.quote(ours.home)} and the same store as training, "
            f"and give the hook the same --home."
        )
    elif (theirs.ham_cutoff, theirs.spam_cutoff) != (ours.ham_cutoff, ours.spam_cutoff):
        text += f", with other cut-offs than those in {CONFIG_NAME}"
        fix = "Send `spamfilter serve` SIGHUP, which makes it read its settings again."
    return Finding("daemon", text, fix)


def _same_path(first: str, second: str) -> bool:
    return os.path.realpath(first) == os.path.realpath(second)
