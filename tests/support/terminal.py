"""A real terminal to type into and read: a tmux server of its own, with a shell in it."""

import os
import re
import shlex
import subprocess
import tempfile
import time

from tests.support.programs import SPAMFILTER, require


class Terminal:
    def __init__(self, columns=80, lines=24):
        # Not pytest's folder, whose path can be too long for a socket.
        self._folder = tempfile.TemporaryDirectory()
        self._tmux = [require("tmux"), "-u", "-f", os.devnull, "-S", f"{self._folder.name}/socket"]
        self.tmux("new-session", "-d", "-x", columns, "-y", lines, "exec sh")

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.close()

    def close(self):
        """Hang up, as closing the window does."""
        subprocess.run([*self._tmux, "kill-server"], capture_output=True)
        self._folder.cleanup()

    def tmux(self, *arguments):
        command = [*self._tmux, *map(str, arguments)]
        return subprocess.run(command, check=True, capture_output=True).stdout.decode()

    def review(self, home, before=":"):
        """Start the screen. When it ends, the shell prints "status" and the exit status."""
        command = shlex.join([str(SPAMFILTER), "review", "--home", str(home)])
        self.tmux("send-keys", "-R")  # Clears what is shown.
        self.press(f"({before}; exec {command}); echo status $?", "Enter")

    def process(self):
        """Return the id of the command that is running."""
        shell = self.tmux("display-message", "-p", "#{pane_pid}").strip()
        return int(subprocess.check_output([require("pgrep"), "-P", shell]))

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def text(self):
        return self.tmux("capture-pane", "-p", "-J")

    def wait_for(self, *texts, without="\0", pause=0.03):
        """Return what is shown, once it has all these texts and not the other."""
        deadline = time.monotonic() + 60
        while without in (shown := self.text()) or not all(text in shown for text in texts):
            is_over = time.monotonic() > deadline or re.search(r"(?m)^status \d", shown)
            assert not is_over, f"Waited for {texts} without {without!r}:\n{shown}"
            time.sleep(pause)
        return shown
