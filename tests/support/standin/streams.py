"""The event socket, with Mattermost's numbering and resume."""

import json
import queue
import socket
import threading
from collections import deque
from contextlib import suppress

from websockets.frames import Opcode
from websockets.protocol import State
from websockets.server import ServerProtocol

from tests.support.standin.world import new_id

REPLAYABLE = 128


class Stream:
    """One numbered run of events. It outlives a socket, so that the next can resume it."""

    def __init__(self, world, token):
        self.world, self.token, self.user_id = world, token, world.tokens[token]
        self.id = new_id()
        self.next_number = 0
        self.recent = deque(maxlen=REPLAYABLE)
        self.wire = None
        self.unheard = 0

    def push(self, event, data, channel_id=""):
        # Once the server has seen the token fail, the socket stays open and delivers nothing.
        if not self.world.signed_in(self.token):
            self.token = ""
        if not self.token or self.unheard > REPLAYABLE:
            return
        frame = {
            "event": event,
            "data": data,
            "broadcast": {"channel_id": channel_id},
            "seq": self.next_number,
        }
        self.next_number += 1
        self.recent.append(frame)
        if self.wire:
            self.wire.send(frame)
        else:
            self.unheard += 1


class Wire:
    """One open socket."""

    def __init__(self, connection):
        self.connection = connection
        self.silent = False
        self._protocol = ServerProtocol(state=State.OPEN)
        self._lock = threading.Lock()
        self._outgoing = queue.SimpleQueue()

    def send(self, frame):
        with self._lock:
            if self._protocol.state is State.OPEN:
                self._protocol.send_text(json.dumps(frame).encode())
                self._flush()

    def drop(self):
        with suppress(OSError):
            socket.socket.shutdown(self.connection, socket.SHUT_RDWR)

    def serve(self, world, token, query):
        writer = threading.Thread(target=self._write, daemon=True)
        writer.start()
        with world.lock:
            stream = self._attach(world, token, query) if world.signed_in(token) else None
        with suppress(OSError):
            while self._protocol.state is State.OPEN and (chunk := self.connection.recv(65536)):
                for request in self._receive(chunk):
                    alive = stream and world.signed_in(stream.token)
                    self.send({"seq_reply": request["seq"], "status": "OK" if alive else "FAIL"})
        with world.lock:
            if stream:
                stream.wire = None
        self._outgoing.put(None)
        writer.join(1)

    def _attach(self, world, token, query):
        stream = world.streams.get(query.get("connection_id"))
        wanted = int(query.get("sequence_number", 0))
        if stream and not stream.wire:
            if stream.unheard <= REPLAYABLE and stream.next_number - len(stream.recent) <= wanted:
                stream.wire, stream.token, stream.unheard = self, token, 0
                for frame in stream.recent:
                    if frame["seq"] >= wanted:
                        self.send(frame)
                return stream
            del world.streams[stream.id]
        stream = Stream(world, token)
        world.streams[stream.id], stream.wire = stream, self
        stream.push("hello", {"connection_id": stream.id})
        return stream

    def _receive(self, chunk):
        with self._lock:
            self._protocol.receive_data(chunk)
            self._flush()
            return [
                json.loads(bytes(f.data)) for f in self._protocol.events_received() if f.opcode is Opcode.TEXT
            ]

    def _flush(self):
        for data in self._protocol.data_to_send():
            if not self.silent:
                self._outgoing.put(data)

    def _write(self):
        with suppress(OSError):
            while (data := self._outgoing.get()) is not None:
                self.connection.sendall(data)
