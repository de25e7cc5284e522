"""A small threaded HTTP/1.1 server on loopback."""

import socket
from collections.abc import Callable
from contextlib import suppress
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer

from keel.sandbox.standin import Request, Response

HOST = "127.0.0.1"

Answer = Callable[[Request], Response | None]
"""Gives the reply to a request, or `None` to hang up without one."""


class Server(ThreadingTCPServer):
    allow_reuse_address = True
    daemon_threads = True
    request_queue_size = 512

    def __init__(self, port: int, answer: Answer) -> None:
        self.answer = answer
        self.connections: set[socket.socket] = set()
        super().__init__((HOST, port), Handler)

    def server_close(self) -> None:
        super().server_close()
        for connection in self.connections.copy():
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Server

    def handle(self) -> None:
        self.server.connections.add(self.connection)
        # Clients time out and get killed here on purpose.
        with suppress(ConnectionError):
            super().handle()
        self.server.connections.discard(self.connection)

    def respond(self) -> None:
        path, _, query_string = self.path.partition("?")
        headers = {name.lower(): value for name, value in self.headers.items()}
        response = self.server.answer(Request(self.command, path, query_string, headers, self.read_body()))
        if response is None:
            self.close_connection = True
        else:
            self.send(response)

    do_DELETE = do_GET = do_HEAD = do_PATCH = do_POST = do_PUT = respond  # noqa: N815

    def read_body(self) -> bytes:
        if self.headers.get("Transfer-Encoding") != "chunked":
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body = b""
        while size := int(self.rfile.readline(), 16):
            body += self.rfile.read(size + 2)[:-2]
        self.rfile.readline()
        return body

    def send(self, response: Response) -> None:
        body = response.body
        framing = f"Content-Length: {len(body)}" if isinstance(body, bytes) else "Transfer-Encoding: chunked"
        phrase = self.responses.get(response.status, ("Error",))[0]
        lines = [f"HTTP/1.1 {response.status} {phrase}", *map(": ".join, response.headers.items()), framing, "", ""]
        head = "\r\n".join(lines).encode("latin-1")
        if self.command == "HEAD":
            self.wfile.write(head)
        elif isinstance(body, bytes):
            self.wfile.write(head + body)
        else:
            self.wfile.write(head)
            for chunk in filter(None, body):
                self.wfile.write(b"%x\r\n%b\r\n" % (len(chunk), chunk))
            self.wfile.write(b"0\r\n\r\n")

    def log_message(self, format: str, *args: object) -> None:
        """The sandbox keeps its own log."""
