"""A registry in memory, for what Debian's lacks (resumed uploads, the referrers API) and faults on cue."""

import json
import re
import socket
import threading
import uuid
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

from envbuild.base.blobs import digest_of
from envbuild.oci.spec import INDEX


class Exchange(BaseHTTPRequestHandler):
    """One request. `server.respond(exchange)` answers it."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def dispatch(self):
        self.route = urlsplit(self.path).path
        self.query = parse_qs(urlsplit(self.path).query)
        self.unread = int(self.headers.get("Content-Length", 0))
        self.server.seen.append((self.command, self.path, self.headers))
        self.server.respond(self)

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = dispatch

    def handle(self):
        with suppress(OSError):
            super().handle()

    def read(self, size=None):
        data = self.rfile.read(self.unread if size is None else min(size, self.unread))
        self.unread -= len(data)
        return data

    def answer(self, status, body=b"", headers=None, only=None):
        """`only` sends that many bytes of the body, and leaves the rest owing."""
        self.read()
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **(headers or {})}.items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body[:only])
        return True

    def cut(self):
        self.close_connection = True
        self.connection.shutdown(socket.SHUT_RDWR)
        return True

    def stall(self):
        """Says nothing more until the client gives up."""
        self.close_connection = True
        self.connection.recv(1)
        return True

    def log_message(self, *_):
        pass


@contextmanager
def web_server(respond):
    """Gives a server on loopback, with its `host` and the requests it has `seen`."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Exchange) as server:
        server.respond, server.seen, server.host = respond, [], f"127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def relay_to(host):
    """A `respond` that passes requests on. With `half`, it stops halfway through the body, either way."""

    def forward(exchange, half=False):
        body = exchange.read(exchange.unread // 2 if half else None)
        with closing(HTTPConnection(host)) as connection:
            connection.request(exchange.command, exchange.path, body, dict(exchange.headers))
            if exchange.unread:
                return True
            answer = connection.getresponse()
            body = answer.read(1 << 26)  # Registry 2.8 sends less than it announces with a 416.
        return exchange.answer(answer.status, body, answer.headers, only=len(body) // 2 if half else None)

    return forward


class SpecRegistry:
    """`fault(exchange)` sees each request first, and returns True if it has dealt with it."""

    def __init__(self):
        self.blobs, self.manifests, self.uploads = {}, {}, {}
        self.fault = lambda exchange: False

    def __call__(self, exchange):
        if self.fault(exchange):
            return None
        if found := re.fullmatch(r"/v2/.+/(uploads|blobs|manifests|referrers)/([^/]*)", exchange.route):
            return getattr(self, f"_{found[1]}")(exchange, found[2])
        return exchange.answer(200)

    def _blobs(self, exchange, digest):
        if digest not in self.blobs:
            return exchange.answer(404)
        start = int(exchange.headers.get("Range", "bytes=0-")[6:-1])
        return exchange.answer(206 if start else 200, self.blobs[digest][start:])

    def _uploads(self, exchange, session):
        if exchange.command == "POST":
            self.uploads[session := uuid.uuid4().hex] = bytearray()
        if (held := self.uploads.get(session)) is None:
            return exchange.answer(404)
        if (
            int(exchange.headers.get("Content-Range", "0-").partition("-")[0]) != len(held)
            and exchange.unread
        ):
            return exchange.answer(416)
        held += exchange.read()
        if exchange.command != "PUT":
            where = {
                "Location": f"/v2/x/blobs/uploads/{session}?state=a%3D",
                "Range": f"0-{max(len(held) - 1, 0)}",
            }
            return exchange.answer(204 if exchange.command == "GET" else 202, headers=where)
        if [digest_of(self.uploads.pop(session))] != exchange.query["digest"]:
            return exchange.answer(400, {"errors": [{"code": "DIGEST_INVALID"}]})
        self.blobs[digest_of(held)] = bytes(held)
        return exchange.answer(201)

    def _manifests(self, exchange, target):
        if exchange.command == "PUT":
            body = exchange.read()
            self.manifests[target] = self.manifests[digest_of(body)] = exchange.headers["Content-Type"], body
            subject = json.loads(body).get("subject")
            return exchange.answer(201, headers=subject and {"OCI-Subject": subject["digest"]})
        if target not in self.manifests:
            return exchange.answer(404)
        media_type, body = self.manifests[target]
        return exchange.answer(200, body, {"Content-Type": media_type})

    def _referrers(self, exchange, subject):
        """One to a page."""
        entries = [
            {"mediaType": media_type, "digest": digest, "size": len(body)}
            | {key: manifest[key] for key in ("artifactType", "annotations") if key in manifest}
            for digest, (media_type, body) in self.manifests.items()
            if ":" in digest and (manifest := json.loads(body)).get("subject", {}).get("digest") == subject
        ]
        page = int(exchange.query.get("page", ["0"])[0])
        more = {"Link": f'<{exchange.route}?page={page + 1}>; rel="next"'} if page + 1 < len(entries) else {}
        index = {"schemaVersion": 2, "mediaType": INDEX, "manifests": entries[page : page + 1]}
        return exchange.answer(200, index, {"Content-Type": INDEX} | more)
