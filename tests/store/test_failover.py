"""Redis's address comes to lead to another server, while old connections stay open."""

import socket
import socketserver
import threading
from contextlib import contextmanager, suppress

from spamfilter import SpamFilter
from tests.support.daemon import train
from tests.support.mail import make_mail
from tests.support.programs import free_port
from tests.support.redis import Redis


@contextmanager
def forwarder(port):
    """Pass each new connection on to `server.target`, as a proxy or a DNS name does."""

    def copy(source, sink):
        with suppress(OSError):
            while data := source.recv(1 << 16):
                sink.sendall(data)

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            with socket.create_connection(("127.0.0.1", self.server.target)) as behind:
                threading.Thread(target=copy, args=(behind, self.request), daemon=True).start()
                copy(self.request, behind)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        server.target, server.daemon_threads = port, True
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def test_training_follows_a_failover(home, server, tmp_path, monkeypatch):
    with Redis(tmp_path / "successor") as successor, forwarder(server.port) as address:
        port = address.server_address[1]
        monkeypatch.setenv("SPAMFILTER_STORE", server.url.replace(f":{server.port}/", f":{port}/"))
        train(home, 30)
        successor.restore(server.dump())
        server.client.replicaof("127.0.0.1", free_port())
        address.target = successor.port
        with SpamFilter(home) as spam_filter:
            assert spam_filter.learn(spam=[make_mail("spam", 1000)]).new == 1
            assert spam_filter.status().spam == 31
        assert successor.client.zcard("spamfilter:site:spam") == 31
