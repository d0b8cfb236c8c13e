"""A private Redis on loopback."""

import signal
import subprocess
from contextlib import contextmanager

import redis

from tests.support.daemon import wait_for
from tests.support.programs import free_port, require

PASSWORD = "s3cret-Zq9"


class Redis:
    """`with Redis(folder) as server:` answers at `server.url`, and keeps its data in the folder."""

    def __init__(self, folder, fsync="always"):
        folder.mkdir(exist_ok=True)
        self.port = free_port()
        self.url = f"redis://:{PASSWORD}@127.0.0.1:{self.port}/0"
        self.client = redis.Redis.from_url(self.url, protocol=2, retry=None)
        self._command = [
            require("redis-server"),
            *("--bind", "127.0.0.1", "--port", str(self.port), "--requirepass", PASSWORD),
            *("--dir", folder, "--save", "", "--appendonly", "yes", "--appendfsync", fsync),
        ]

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()
        self.client.close()

    def start(self):
        self.process = subprocess.Popen(self._command, stdout=subprocess.DEVNULL)
        wait_for(self._answers)

    def kill(self):
        self.process.kill()
        self.process.wait()

    @contextmanager
    def frozen(self):
        self.process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self.process.send_signal(signal.SIGCONT)

    def dump(self):
        return {key: self.client.dump(key) for key in self.client.scan_iter()}

    def restore(self, dump):
        with self.client.pipeline() as commands:
            commands.flushall()
            for key, value in dump.items():
                commands.restore(key, 0, value)
            commands.execute()

    def make_home(self, home):
        """Make a home folder whose store is this server."""
        home.mkdir(exist_ok=True)
        (home / "config.toml").write_text(f'store = "{self.url}"\n')
        return home

    def _answers(self):
        assert self.process.poll() is None, "redis-server has exited"
        try:
            return self.client.ping()
        except redis.ConnectionError:
            return False
