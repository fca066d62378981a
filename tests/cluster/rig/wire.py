"""A relay for a node to advertise, so that a test can spoil what the other nodes send it."""

import contextlib
import ctypes
import select
import socket
import struct
import threading

from rig.processes import NODE_PORT

SO_ATTACH_FILTER = 26
DROP_EVERY_PACKET = ctypes.create_string_buffer(struct.pack("HBBI", 6, 0, 0, 0))


def deafen(end):
    """The kernel no longer answers for it, as if its machine were cut off."""
    program = struct.pack("HP", 1, ctypes.addressof(DROP_EVERY_PACKET))
    end.setsockopt(socket.SOL_SOCKET, SO_ATTACH_FILTER, program)


class Wire:
    def __init__(self, node):
        self.node = node
        self.listener = socket.create_server((node.address, 0))
        self.url = node.env["SLUICE_ADVERTISE"] = "http://{}:{}".format(*self.listener.getsockname())
        self.mishaps = []  # each befalls one reply in its place: "cut" or "silence"
        self._closed = threading.Event()
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                threading.Thread(target=self._relay, args=[self.listener.accept()[0]], daemon=True).start()

    def _relay(self, near):
        with (
            contextlib.suppress(OSError),
            near,
            socket.create_connection((self.node.address, NODE_PORT)) as far,
        ):
            while data := (end := select.select([near, far], [], [])[0][0]).recv(65536):
                if end is far and self.mishaps:
                    if self.mishaps.pop() == "silence":
                        near.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 1)  # the request has arrived
                        deafen(near)
                        self._closed.wait()
                    return
                (near if end is far else far).sendall(data)

    def close(self):
        self._closed.set()
        self.listener.shutdown(socket.SHUT_RDWR)
        self.listener.close()
