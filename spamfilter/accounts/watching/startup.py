"""Have the system start the watcher at login: by a systemd user unit, or a launchd agent."""

import hashlib
import os
import plistlib
import shlex
import shutil
import subprocess
import sys
from abc import ABC, abstractmethod
from contextlib import suppress
from pathlib import Path

from spamfilter.accounts.recipes import command_line
from spamfilter.errors import ConfigError

RESTART_SECONDS = 30
_COMMAND_SECONDS = 60
# What a password command or a certificate of one's own needs. None of them is a secret.
_PASSED_ON = ("PATH", "SSL_CERT_FILE", "SSL_CERT_DIR", "GNUPGHOME", "PASSWORD_STORE_DIR")


class Service(ABC):
    kind: str
    path: Path
    log_command: str

    def __init__(self, home: str) -> None:
        self._command = command_line(home, "run", "--watch")
        self._environment = {name: os.environ[name] for name in _PASSED_ON if name in os.environ}
        is_usual = home == os.path.expanduser("~/.spamfilter")
        digest = hashlib.sha256(os.fsencode(home)).hexdigest()[:8]
        self._name = "spamfilter-watch" if is_usual else f"spamfilter-watch-{digest}"

    @abstractmethod
    def text(self) -> bytes: ...

    @abstractmethod
    def _start(self) -> None: ...

    @property
    @abstractmethod
    def restart_command(self) -> str: ...

    @property
    @abstractmethod
    def undo_command(self) -> str: ...

    def is_installed(self) -> bool:
        return self.path.exists()

    def install(self) -> None:
        """Start the watcher now and at each login, or raise ConfigError and leave no file."""
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            self.path.write_bytes(self.text())
            self._start()
        except (OSError, subprocess.SubprocessError) as error:
            with suppress(OSError):
                self.path.unlink()
            said = os.fsdecode(getattr(error, "stderr", None) or b"").strip()
            raise ConfigError(f"The {self.kind} was not installed: {said or error}") from error


class SystemdUnit(Service):
    kind = "systemd user unit"

    def __init__(self, home: str) -> None:
        super().__init__(home)
        settings = os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")
        self.path = Path(settings, "systemd/user", f"{self._name}.service")
        self.log_command = f"journalctl --user -u {self._name}"

    def text(self) -> bytes:
        program, *arguments = map(_quote, self._command)
        lines = [
            "[Unit]",
            "Description=Sort mail with spamfilter as it arrives",
            "",
            "[Service]",
            # Variables are expanded in the arguments alone.
            f"ExecStart={program} {' '.join(arguments).replace('$', '$$')}",
            *(f"Environment={_quote('='.join(pair))}" for pair in self._environment.items()),
            "Restart=on-failure",
            f"RestartSec={RESTART_SECONDS}",
            "",
            "[Install]",
            "WantedBy=default.target",
            "",
        ]
        return os.fsencode("\n".join(lines))

    def _start(self) -> None:
        _call("systemctl", "--user", "enable", "--now", self.path.name)

    @property
    def restart_command(self) -> str:
        return f"systemctl --user restart {self._name}"

    @property
    def undo_command(self) -> str:
        return f"systemctl --user disable --now {self._name} && rm {shlex.quote(str(self.path))}"


class LaunchdAgent(Service):
    kind = "launchd agent"

    def __init__(self, home: str) -> None:
        super().__init__(home)
        self.path = Path(os.path.expanduser("~/Library/LaunchAgents"), f"{self._name}.plist")
        self._log = os.path.join(home, "watch.log")
        self._domain = f"gui/{os.getuid()}"
        self.log_command = shlex.join(["tail", self._log])

    def text(self) -> bytes:
        return plistlib.dumps(
            {
                "Label": self._name,
                "ProgramArguments": self._command,
                "EnvironmentVariables": self._environment,
                "RunAtLoad": True,
                "KeepAlive": {"SuccessfulExit": False},
                "ThrottleInterval": RESTART_SECONDS,
                "StandardErrorPath": self._log,
            }
        )

    def _start(self) -> None:
        _call("launchctl", "bootstrap", self._domain, str(self.path))

    @property
    def restart_command(self) -> str:
        return f"launchctl kickstart -k {self._domain}/{self._name}"

    @property
    def undo_command(self) -> str:
        return f"launchctl bootout {self._domain}/{self._name} && rm {shlex.quote(str(self.path))}"


def service_for(home: str) -> Service | None:
    """Return this system's way to start a home's watcher, if it has one."""
    if sys.platform == "darwin":
        return LaunchdAgent(home)
    return SystemdUnit(home) if shutil.which("systemctl") else None


def _call(*command: str) -> None:
    subprocess.run(
        command, stdin=subprocess.DEVNULL, capture_output=True, check=True, timeout=_COMMAND_SECONDS
    )


def _quote(word: str) -> str:
    """Spell a word as systemd.syntax(7) asks, with no specifier in it."""
    escapes = {"\\": r"\\", '"': r"\"", "\n": r"\n", "%": "%%"}
    return f'"{word.translate(str.maketrans(escapes))}"'
