"""ClickHouse's HTTP interface in front of chdb, the same engine as a library that cannot listen.

Usage: clickhouse_front.py FOLDER PORT. Prints the port once it answers.
"""

import re
import sys
import zlib
from collections.abc import Iterator
from contextlib import closing, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import chain
from typing import Any
from urllib.parse import parse_qsl, urlsplit

import chdb

FOLDER, PORT = sys.argv[1], int(sys.argv[2])
INSERT = re.compile(rb"(INSERT INTO [^\n]*) FORMAT (\w+)\n")
# Basic authentication's spelling of etl:s3cret/ж
CREDENTIALS = "Basic ZXRsOnMzY3JldC/Qtg=="
PIECE = 1 << 20
SESSIONS: dict[str, Any] = {}


class Front(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self) -> None:
        # Tests kill the client.
        with suppress(ConnectionError):
            super().handle()

    def do_POST(self) -> None:
        body = self.body()
        try:
            if self.headers["Authorization"] != CREDENTIALS:
                raise RuntimeError("Code: 516. DB::Exception: Authentication failed.")
            status, reply = 200, answer(dict(parse_qsl(urlsplit(self.path).query)), body)
        except RuntimeError as error:
            status, reply = 500, str(error).encode()
        for _ in body:
            pass
        self.send_response(status)
        self.send_header("Content-Length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply)

    def body(self) -> Iterator[bytes]:
        if self.headers["Content-Encoding"] == "gzip":
            return map(zlib.decompressobj(wbits=31).decompress, self.pieces())
        return self.pieces()

    def pieces(self) -> Iterator[bytes]:
        if self.headers["Transfer-Encoding"] != "chunked":
            yield from self.exactly(int(self.headers["Content-Length"] or 0))
            return
        while size := int(self.rfile.readline(), 16):
            yield from self.exactly(size)
            self.rfile.readline()
        self.rfile.readline()

    def exactly(self, size: int) -> Iterator[bytes]:
        while size:
            piece = self.rfile.read(min(size, PIECE))
            if not piece:
                raise ConnectionError("the request was cut short")
            size -= len(piece)
            yield piece

    def log_message(self, format: str, *args: object) -> None:
        pass


def answer(settings: dict[str, str], body: Iterator[bytes]) -> bytes:
    if session := settings.pop("session_id", None):
        if session not in SESSIONS:
            SESSIONS[session] = chdb.connect(FOLDER)
        return run(SESSIONS[session], settings, body)
    with closing(chdb.connect(FOLDER)) as engine:
        return run(engine, settings, body)


def run(engine: Any, settings: dict[str, str], body: Iterator[bytes]) -> bytes:
    form = settings.pop("default_format", "TabSeparated")
    settings.pop("wait_end_of_query", None)
    if database := settings.pop("database", None):
        engine.query(f"USE `{database}`")
    if settings:
        engine.query("SET " + ", ".join(f"{k} = '{v}'" for k, v in settings.items()))
    start = b""
    while b"\n" not in start and (piece := next(body, None)) is not None:
        start += piece
    insert = INSERT.match(start)
    if not insert:
        return bytes(engine.query(b"".join([start, *body]).decode(), form).bytes())
    with engine.send_insert(insert[1].decode(), insert[2].decode()) as inserter:
        for piece in filter(None, chain([start[insert.end() :]], body)):
            inserter.append(piece)
        inserter.finish()
    return b""


# The engine stops when its last connection closes.
with closing(chdb.connect(FOLDER)), ThreadingHTTPServer(("127.0.0.1", PORT), Front) as server:
    print(server.server_address[1], flush=True)
    server.serve_forever()
