"""An endpoint on loopback for a topic to post to."""

import contextlib
import json
import threading
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, HTTPServer
from queue import Queue


@contextlib.contextmanager
def webhook() -> Iterator[tuple[str, Queue[dict[str, str]]]]:
    """Gives its URL, and the envelopes as they arrive."""
    posts: Queue[dict[str, str]] = Queue()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            envelope = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            self.send_response_only(204)
            self.end_headers()
            posts.put(envelope)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/", posts
        finally:
            server.shutdown()
