"""A web server on loopback that behaves well until a test tells it not to.

with http_server() as site:
    url = site.put("/a.jsonl", b"...")
    site.misbehave("/a.jsonl", Reply(status=503), Reply(cut=100))  # the next two answers
"""

import re
import ssl
import subprocess
import threading
from collections import defaultdict, deque
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import quote, unquote


@dataclass
class Reply:
    """How one answer differs from a correct one."""

    status: int | None = None
    body: bytes | None = None  # instead of the file
    headers: dict = field(default_factory=dict)  # a value of None leaves the header out
    cut: int | None = None  # hang up after this many bytes of the body
    stall: bool = False  # fall silent instead of hanging up
    ignore: tuple = ()  # headers of the request, such as "Range"


@dataclass
class Request:
    path: str  # with its query
    headers: Message
    method: str = "GET"
    body: bytes = b""
    status: int = 0
    sent: int = 0


class Site:
    def __init__(self, url):
        self.url = url
        self.files = {}  # by path; a key with a query answers only that query
        self.requests = []
        self.authorization = None  # if set, any other Authorization header gets a 401
        self.usual = Reply()  # the answer once a path has no misbehaviour left
        self.usual_at = {}  # the same, for single paths
        self.closing = threading.Event()
        self._replies = defaultdict(deque)

    def put(self, path, content):
        self.files[path] = content
        return self.url + quote(path, safe="/?=&")

    def misbehave(self, path, *replies):
        self._replies[path].extend(replies)

    def next_reply(self, path):
        return self._replies[path].popleft() if self._replies[path] else self.usual_at.get(path, self.usual)

    @property
    def statuses(self):
        return [request.status for request in self.requests]


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        site = self.server.site
        request = Request(
            self.path, self.headers, self.command, self.rfile.read(int(self.headers["Content-Length"] or 0))
        )
        site.requests.append(request)
        path = unquote(self.path.partition("?")[0])
        reply = site.next_reply(path)
        content = site.files.get(unquote(self.path), site.files.get(path)) if reply.body is None else reply.body
        if site.authorization not in (None, self.headers["Authorization"]):
            status, headers, body = 401, {}, b"who are you?"
        elif reply.status or content is None:
            status, headers, body = reply.status or 404, {}, reply.body or b""
        else:
            status, headers, body = self._serve(content, reply)
        headers = {"Content-Length": len(body), "Date": self.date_time_string()} | headers | reply.headers
        request.status = status
        request.sent = len(body[: reply.cut])
        self.close_connection = request.sent < len(body) or headers["Content-Length"] != len(body)
        self.send_response_only(status)
        for name, value in headers.items():
            if value is not None:
                self.send_header(name, str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body[: reply.cut])
        if reply.stall:
            site.closing.wait()

    do_HEAD = do_POST = do_GET

    def _serve(self, content, reply):
        asked = {name: value for name, value in self.headers.items() if name not in reply.ignore}
        headers = {"ETag": f'"{hash(content):x}"'} | reply.headers
        if asked.get("If-None-Match", "") == headers["ETag"]:
            return 304, headers, b""
        wanted = re.fullmatch(r"bytes=(\d+)-(\d*)", asked.get("Range", ""))
        if not wanted or asked.get("If-Range") not in (None, headers["ETag"], headers.get("Last-Modified")):
            return 200, headers, content
        if (start := int(wanted[1])) >= len(content):
            return 416, headers, b""
        part = content[start : int(wanted[2]) + 1 if wanted[2] else None]
        return 206, headers | {"Content-Range": f"bytes {start}-{start + len(part) - 1}/{len(content)}"}, part

    def handle(self):
        with suppress(OSError):  # clients hang up, too
            super().handle()


class _Server(ThreadingHTTPServer):
    request_queue_size = 128


@contextmanager
def http_server(tls=None):
    """Yields a Site. `tls` is a server's ssl.SSLContext."""
    with _Server(("127.0.0.1", 0), _Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        server.site = Site(f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}")
        with serving(server):
            try:
                yield server.site
            finally:
                server.site.closing.set()


def self_signed(folder):
    """A context for `http_server`, and the path of its certificate."""
    key = folder / "key.pem"
    certificate = folder / "certificate.pem"
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    options = ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate]
    subprocess.run([*request.split(), *options], check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    return tls, certificate


@contextmanager
def serving(server):
    thread = threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True)
    thread.start()
    try:
        yield
    finally:
        server.shutdown()
        thread.join()
