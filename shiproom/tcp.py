"""Socket options for a network that can fail without a word."""

import socket

# Left alone, a call waits for ever for an answer that was lost, and the kernel goes on resending a request
# for a quarter of an hour. That could deliver an old post or edit after another worker has taken over,
# so this must stay well under `worker_silence_seconds`.
GIVE_UP_SECONDS = 15
_TCP = {"TCP_NODELAY": 1, "TCP_KEEPIDLE": 5, "TCP_KEEPINTVL": 5, "TCP_USER_TIMEOUT": GIVE_UP_SECONDS * 1000}
# A peer that is only slow still answers the probes. Only Linux has every option.
SOCKET_OPTIONS = [
    (socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1),
    *(
        (socket.IPPROTO_TCP, getattr(socket, name), value)
        for name, value in _TCP.items()
        if hasattr(socket, name)
    ),
]
