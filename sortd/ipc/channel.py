"""Messages between two of the daemon's own processes, sent without ever blocking."""

import copyreg
import pickle
import socket
from collections import deque
from dataclasses import fields
from operator import attrgetter
from typing import Any

from sortd.model.records import PieceRecord
from sortd.model.verdicts import Detection, Verdict

MAX_MESSAGE_BYTES = 1 << 17
MAX_BACKLOG = 20_000


def _pickle_as_arguments(kind: Any) -> None:
    """A frozen dataclass with slots otherwise looks its fields up anew each time it is sent."""
    values_of = attrgetter(*(each.name for each in fields(kind)))
    copyreg.pickle(kind, lambda message: (kind, values_of(message)))


for _sent_for_each_piece in (Detection, Verdict, PieceRecord):
    _pickle_as_arguments(_sent_for_each_piece)


class Channel:
    """One end of a socket pair. A packet is one message, so a killed peer leaves no half of one."""

    def __init__(self, end: socket.socket) -> None:
        end.setblocking(False)
        self._socket = end
        self._backlog: deque[bytes] = deque()
        self._buffer = memoryview(bytearray(MAX_MESSAGE_BYTES))

    @classmethod
    def pair(cls) -> tuple["Channel", socket.socket]:
        """This process's channel, and the socket to hand to the other."""
        ours, theirs = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        return cls(ours), theirs

    def fileno(self) -> int:
        return self._socket.fileno()

    def send(self, message: object) -> bool:
        """Returns False if the message was dropped, because the peer is too far behind."""
        packet = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
        if len(packet) > MAX_MESSAGE_BYTES:  # it would arrive cut short, or block all behind it
            raise ValueError(f"a {type(message).__name__} of {len(packet)} bytes is too large")
        accepted = len(self._backlog) < MAX_BACKLOG
        if accepted:
            self._backlog.append(packet)
        self.flush()
        return accepted

    def flush(self) -> bool:
        """Sends what the socket has room for, and says whether that was everything."""
        try:
            while self._backlog:
                self._socket.send(self._backlog[0])
                self._backlog.popleft()
        except (BlockingIOError, ConnectionError):
            return False  # a peer that has gone is noticed by `receive`
        return True

    def receive(self) -> list[object]:
        """Every message that is waiting. Raises EOFError once the peer has gone."""
        messages: list[object] = []
        while True:
            try:
                size = self._socket.recv_into(self._buffer)
            except BlockingIOError:
                return messages
            except ConnectionResetError:
                continue  # reported once, ahead of what the peer sent before it went
            if not size:
                break
            messages.append(pickle.loads(self._buffer[:size]))
        if not messages:
            raise EOFError
        return messages

    def receive_one(self) -> object:
        """The next message, which must already be waiting."""
        return pickle.loads(self._buffer[: self._socket.recv_into(self._buffer)])

    def close(self) -> None:
        self._socket.close()
