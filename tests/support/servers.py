"""Small real servers for tests, on loopback."""

import os
import socket
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_for_port(port, seconds=60):
    deadline = time.monotonic() + seconds
    while True:
        try:
            socket.create_connection(("127.0.0.1", port), 1).close()
        except OSError:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.05)
        else:
            return


def missing_service(what):
    """Skip on a developer's machine; fail in CI, where everything is installed."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{what} is not installed")


class Site:
    """`routes` maps a path to a body, (status, headers, body), or a function of the request."""

    def __init__(self):
        self.routes = {}
        self.requests = []
        self.url = ""


@contextmanager
def serve_site():
    site = Site()

    class Handler(BaseHTTPRequestHandler):
        def answer(self):
            self.body = self.rfile.read(int(self.headers.get("Content-Length") or 0))
            site.requests.append(self)
            found = site.routes.get(self.path, site.routes.get(self.path.partition("?")[0]))
            found = found(self) if callable(found) else found
            if found is None:
                found = (404, {}, "<title>Not found</title><h1>Not found</h1>")
            status, headers, body = found if isinstance(found, tuple) else (200, {}, found)
            body = body.encode() if isinstance(body, str) else body
            self.send_response(status)
            for name, value in ({"Content-Type": "text/html; charset=utf-8"} | headers).items():
                self.send_header(name, value)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        do_GET = do_POST = do_REPORT = do_PROPFIND = answer

        def log_message(self, *args):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.handle_error = lambda *args: None
    site.url = f"http://127.0.0.1:{server.server_port}"
    threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
    try:
        yield site
    finally:
        server.shutdown()
        server.server_close()
