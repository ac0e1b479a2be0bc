"""A loopback proxy in front of the test's S3 server, which records requests and spoils chosen ones."""

import http.client
import re
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

from support.http_server import serving

REFUSALS = {
    "500": "InternalError",
    "503": "SlowDown",
    "429": "TooManyRequests",
    "403": "AccessDenied",
    "400": "ExpiredToken",
    "501": "NotImplemented",
    "404": "NoSuchUpload",
    "409": "ConditionalRequestConflict",
}
HANG_UP = "hang-up"  # before S3 hears of the request
LOST_ANSWER = "lost answer"  # after S3 has carried it out
CUT_BODY = "cut body"
FLIPPED_BIT = "flipped bit"
IGNORED_CONDITION = "ignored condition"  # If-None-Match has no effect


@dataclass
class Exchange:
    caller: str  # its AWS_SDK_UA_APP_ID
    method: str
    key: str
    size: int  # of both bodies
    headers: Message
    status: int | None = None  # S3's own

    @property
    def writes(self):
        return self.method not in ("GET", "HEAD")


class Proxy(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, s3):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.s3 = s3
        self.exchanges = []
        self.decide = lambda exchange: None  # a key of REFUSALS, another fault from above, or None

    def env(self, caller="run"):
        # Two attempts, since the default five spend many seconds asleep.
        endpoint = f"http://127.0.0.1:{self.server_port}"
        return self.s3.env | {"AWS_ENDPOINT_URL": endpoint, "AWS_SDK_UA_APP_ID": caller, "AWS_MAX_ATTEMPTS": "2"}


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def relay(self):
        length = int(self.headers.get("Content-Length", 0))
        body = self.rfile.read(length)
        caller = re.search(r"app/(\S+)|$", self.headers["User-Agent"])[1]
        key = unquote(urlsplit(self.path).path)[1:].partition("/")[2]
        exchange = Exchange(caller=caller, method=self.command, key=key, size=length, headers=self.headers)
        fault = HANG_UP if len(body) < length else self.server.decide(exchange)
        if fault in REFUSALS:
            return self.answer(int(fault), {}, f"<Error><Code>{REFUSALS[fault]}</Code></Error>".encode())
        if fault == IGNORED_CONDITION:
            del self.headers["If-None-Match"]
        if fault != HANG_UP:
            headers, content = self.forward(exchange, body)
        if fault in (HANG_UP, LOST_ANSWER):
            self.close_connection = True
            return
        if content and fault == CUT_BODY:
            content = content[: len(content) // 2]
            self.close_connection = True
        if content and fault == FLIPPED_BIT and exchange.key and exchange.status < 300:
            content = bytearray(content)
            content[len(content) // 2] ^= 1
        self.answer(exchange.status, headers, content)

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = relay

    def forward(self, exchange, body):
        asked = {name: value for name, value in self.headers.items() if name.lower() != "expect"}
        with closing(http.client.HTTPConnection(urlsplit(self.server.s3.endpoint).netloc)) as connection:
            connection.request(self.command, self.path, body, asked)
            answer = connection.getresponse()
            content = answer.read()
        exchange.status = answer.status
        exchange.size = len(body) + len(content)
        self.server.exchanges.append(exchange)
        headers = {name.title(): value for name, value in answer.getheaders()}
        return {name: headers[name] for name in headers.keys() - {"Connection", "Transfer-Encoding"}}, content

    def answer(self, status, headers, content):
        self.send_response_only(status)
        for name, value in ({"Content-Length": len(content)} | headers).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(content)

    def handle(self):
        with suppress(OSError):  # callers get killed
            super().handle()


@contextmanager
def s3_proxy(s3):
    with Proxy(s3) as proxy, serving(proxy):
        yield proxy
