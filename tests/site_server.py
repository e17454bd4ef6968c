"""A file server on loopback that can show the faults of real ones."""

import gzip
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer


class Handler(BaseHTTPRequestHandler):
    """Each request takes the next of the server's `faults`, which are arguments of `answer`."""

    def do_GET(self):
        self.server.requests.append((self.path, self.headers["Range"]))
        self.answer(**self.server.faults.pop(0) if self.server.faults else {})

    def answer(self, status=200, headers=(), cut=None, ranges=True, compress=False, drop=False):
        if drop:
            return
        body, headers = self.server.files.get(self.path), dict(headers)
        if body is None or status != 200:
            status, body = 404 if body is None else status, b""
        elif compress:
            body, headers["Content-Encoding"] = gzip.compress(body), "gzip"
        elif ranges and self.headers["Range"]:
            start = int(self.headers["Range"].removeprefix("bytes=").removesuffix("-"))
            headers["Content-Range"] = f"bytes {start}-{len(body) - 1}/{len(body)}"
            status, body = 206 if start < len(body) else 416, body[start:]
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(body)}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body[:cut])

    def log_message(self, *_):
        pass


@contextmanager
def serving(files, tls=None):
    """`files` maps paths to contents. The server's `requests` lists each path with its range."""
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        server.files, server.faults, server.requests = dict(files), [], []
        server.url = f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
