"""Many spamd clients in one thread, so that they leave the processor to the daemon."""

import select
import socket


def ask_all(path, requests, clients):
    """Keep that many requests in flight, each on a connection of its own. Return the replies."""
    path, unsent = str(path), enumerate(requests)
    replies, in_flight, poller = {}, {}, select.poll()

    def begin():
        number, request = next(unsent, (None, None))
        if request is not None:
            client = socket.socket(socket.AF_UNIX)
            client.connect(path)
            client.sendall(request)
            client.shutdown(socket.SHUT_WR)
            in_flight[client.fileno()] = client, replies.setdefault(number, [])
            poller.register(client, select.POLLIN)

    for _ in range(clients):
        begin()
    while in_flight:
        events = poller.poll(60_000)
        assert events, "the daemon has stopped answering"
        for descriptor, _ in events:
            client, pieces = in_flight[descriptor]
            if piece := client.recv(1 << 16):
                pieces.append(piece)
                continue
            poller.unregister(descriptor)
            del in_flight[descriptor]
            client.close()
            begin()
    return [b"".join(pieces) for pieces in replies.values()]
