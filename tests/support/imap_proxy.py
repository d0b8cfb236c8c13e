"""A proxy in front of a private Dovecot, which plays other servers' faults and counts bytes."""

import re
import socket
import threading
from contextlib import suppress
from urllib.parse import quote

_LITERAL = re.compile(rb"\{(\d+)\}\r\n\Z")


class ImapProxy:
    """Listens on loopback, without TLS, for the length of a `with` block.

    `received` counts the bytes that clients were sent, and `commands` holds their lines. Setting
    `cut_after` cuts the connection once, when that many more bytes have been sent to a client.
    While `flowing` is cleared, the server seems dead: connections stay open, and say nothing.
    """

    def __init__(self, dovecot):
        self._target = "127.0.0.1", dovecot.imap_port
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self.received = 0
        self.commands = []
        self.cut_after = None
        self.flowing = threading.Event()
        self.flowing.set()
        self._answers = []
        self._rewrites = []
        self._sockets = set()
        self._lock = threading.Lock()

    def __enter__(self):
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *exception):
        with suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()
        self.flowing.set()
        self.cut()

    def url(self, user, folder="INBOX"):
        return f"imap://{user}@127.0.0.1:{self.port}/{quote(folder)}"

    def answer(self, pattern, reply):
        """Answer the commands that match, in Dovecot's place. TAG stands for the command's tag.

        `reply` can be a function of the match, which returns None to let the command through.
        """
        self._answers.append((re.compile(pattern), reply))

    def rewrite(self, pattern, replacement):
        """Change each of Dovecot's responses, with its literals, as `re.sub` does."""
        self._rewrites.append((re.compile(pattern, re.DOTALL), replacement))

    def hide(self, *capabilities):
        names = "|".join(capabilities).encode()
        self.rewrite(
            rb"\A\S+ (OK \[)?CAPABILITY .*",
            lambda line: re.sub(rb" (%s)(?=[ \]\r])" % names, b"", line[0]),
        )

    def behave(self):
        """Stop playing faults."""
        self._answers, self._rewrites = [], []

    def cut(self):
        """Cut every connection that is open."""
        _shut(list(self._sockets))

    def _accept(self):
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                threading.Thread(target=self._serve, args=[client], daemon=True).start()

    def _serve(self, client):
        with suppress(OSError), client, socket.create_connection(self._target) as server:
            for each in (client, server):
                each.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self._sockets |= {client, server}
            responses = threading.Thread(target=self._respond, args=[client, server], daemon=True)
            responses.start()
            with suppress(OSError), client.makefile("rb") as lines:
                for line in lines:
                    self.commands.append(line)
                    if (reply := self._own_reply(line)) is None:
                        server.sendall(line)
                    else:
                        self._send(client, reply.replace(b"TAG", line.split()[0]))
            _shut([client, server])
            responses.join()
            self._sockets -= {client, server}

    def _own_reply(self, line):
        for pattern, reply in self._answers:
            if match := pattern.search(line):
                return reply(match) if callable(reply) else reply
        return None

    def _respond(self, client, server):
        with suppress(OSError), server.makefile("rb") as lines:
            for line in lines:
                response = line
                while literal := _LITERAL.search(line):
                    response += lines.read(int(literal[1]))
                    response += (line := lines.readline())
                for pattern, replacement in self._rewrites:
                    response = pattern.sub(replacement, response)
                self._send(client, response)
        _shut([client])

    def _send(self, client, data):
        self.flowing.wait()
        with self._lock:
            is_cut = self.cut_after is not None and self.cut_after < len(data)
            if is_cut:
                data, self.cut_after = data[: self.cut_after], None
            elif self.cut_after is not None:
                self.cut_after -= len(data)
            self.received += len(data)
        client.sendall(data)
        if is_cut:
            _shut([client])


def _shut(sockets):
    for each in sockets:
        with suppress(OSError):
            each.shutdown(socket.SHUT_RDWR)
