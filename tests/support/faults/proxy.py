"""A proxy of the test's own in front of a real server, which spoils the requests it is told to."""

import re
import select
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx

NOT_PASSED_ON = {"connection", "content-length", "transfer-encoding", "content-encoding", "host"}
LATE_SECONDS = 2


@dataclass
class Fault:
    """It strikes the next request whose method and path, as in "GET /api/", match `target`.

    A kind that ends in " after" lets the request take effect first.
    """

    kind: str
    target: str = ""
    struck: threading.Event = field(default_factory=threading.Event)


class _Handler(BaseHTTPRequestHandler):
    disable_nagle_algorithm = True

    def handle_any(self):
        proxy = self.server
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        kind = proxy.take(f"{self.command} {self.path}")
        if kind == "expired token":
            proxy.expired.add(self.headers["Authorization"])
        elif kind == "repeated":
            self.forward()
            threading.Timer(LATE_SECONDS, self.forward).start()
        elif kind == "late":  # The sender gives up, and the request lands all the same.
            self.note_unawaited()
            threading.Timer(LATE_SECONDS, self.forward).start()
            return
        elif kind:
            if kind.endswith(" after"):
                self.forward_watched()
            self.fail(kind.removesuffix(" after"))
            return
        reply = self.forward_watched()
        self.reply(reply.status_code, reply.headers.multi_items(), reply.content)

    do_GET = do_POST = do_PATCH = do_DELETE = handle_any  # noqa: N815

    def fail(self, kind):
        if kind == "time-out":
            select.select([self.connection], [], [], 120)  # Until the sender hangs up.
        elif kind != "dropped":
            wait = [("Retry-After", "1")] * (kind == "429")
            self.reply(int(kind), [("Content-Type", "text/html"), *wait], b"<h1>No</h1>")

    def forward(self):
        headers = {k: v for k, v in self.headers.items() if k.lower() not in NOT_PASSED_ON}
        if headers.get("Authorization") in self.server.expired:
            headers["Authorization"] += "x"  # So that the refusal is the server's own.
        path = self.path.removeprefix(self.server.prefix)
        try:
            if path == self.path and self.server.prefix:
                return httpx.Response(404)
            return self.server.behind.request(
                self.command, path, content=self.body, headers=headers
            )
        except httpx.HTTPError:
            return httpx.Response(502)

    def forward_watched(self):
        reply = self.forward()
        if select.select([self.connection], [], [], 0)[0]:
            self.note_unawaited()
        return reply

    def note_unawaited(self):
        self.server.unawaited.append(self.body)

    def reply(self, status, headers, content):
        with suppress(OSError):
            self.send_response_only(status)
            for name, value in headers:
                if name.lower() not in NOT_PASSED_ON:
                    self.send_header(name, value)
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content)


class Proxy(ThreadingHTTPServer):
    """`unawaited` has the body of each request that was still under way when its sender left."""

    request_queue_size = 64

    def __init__(self, url, prefix):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.prefix, self.url = prefix, f"http://127.0.0.1:{self.server_port}{prefix}"
        limits = httpx.Limits(max_keepalive_connections=0)
        self.behind = httpx.Client(base_url=url, timeout=120, trust_env=False, limits=limits)
        self.expired, self.unawaited, self.always = set(), [], None
        self._armed, self._lock = [], threading.Lock()

    def arm(self, kind, target=""):
        with self._lock:
            self._armed.append(fault := Fault(kind, target))
        return fault

    def take(self, request):
        with self._lock:
            for fault in self._armed:
                if re.match(fault.target, request):
                    self._armed.remove(fault)
                    fault.struck.set()
                    return fault.kind
        return self.always


@contextmanager
def proxy_to(url, prefix=""):
    """With a `prefix`, it serves the server under that path alone."""
    with Proxy(url, prefix) as proxy:
        threading.Thread(target=proxy.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield proxy
        finally:
            proxy.shutdown()
