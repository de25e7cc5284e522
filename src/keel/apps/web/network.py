"""Connections that reach only public addresses and end at a deadline."""

import socket
import ssl
import time
from collections.abc import Iterable
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from typing import Any

import httpcore

from keel.apps.web.settings import FetchSettings
from keel.runtime.errors import Refused, Transient

# IPv6 ranges whose last 32 bits are an IPv4 address: mapped, compatible and NAT64.
CARRIES_IPV4 = [ip_network(prefix) for prefix in ("::ffff:0:0/96", "::/96", "64:ff9b::/96")]
# So that one dead address leaves time to try the next.
CONNECT_SECONDS = 5


def is_public(address: str) -> bool:
    parsed = ip_address(address)
    if isinstance(parsed, IPv6Address):
        if any(parsed in network for network in CARRIES_IPV4):
            parsed = IPv4Address(parsed.packed[-4:])
        elif parsed.sixtofour or parsed.is_site_local:
            return False
    return parsed.is_global and not (parsed.is_multicast or parsed.is_reserved)


class Deadline:
    """Sockets wait in real time, so this does not use the replaceable clock."""

    def __init__(self, seconds: float) -> None:
        self._end = time.monotonic() + seconds

    def remaining(self) -> float:
        left = self._end - time.monotonic()
        if left <= 0:
            raise httpcore.TimeoutException
        return left


class GuardedNetwork(httpcore.NetworkBackend):
    """Resolves a name once and connects to the very address it checked, so DNS cannot answer differently later."""

    def __init__(self, settings: FetchSettings, deadline: Deadline) -> None:
        self._settings = settings
        self._deadline = deadline

    def connect_tcp(
        self,
        host: str,
        port: int,
        timeout: float | None = None,
        local_address: str | None = None,
        socket_options: Iterable[Any] | None = None,
    ) -> httpcore.NetworkStream:
        addresses = resolve(host, port)
        if not self._settings.allows(host, port) and not all(map(is_public, addresses)):
            raise Refused(f"{host} is a private address", fix="To allow it, name it in KEEL_FETCH_ALLOW_HOSTS.")
        for address in addresses[:-1]:
            try:
                return self._connect(address, port, min(CONNECT_SECONDS, self._deadline.remaining()))
            except (httpcore.ConnectError, httpcore.ConnectTimeout):
                continue
        return self._connect(addresses[-1], port, self._deadline.remaining())

    def _connect(self, address: str, port: int, seconds: float) -> httpcore.NetworkStream:
        return _TimedStream(httpcore.SyncBackend().connect_tcp(address, port, seconds), self._deadline)


def resolve(host: str, port: int) -> list[str]:
    try:
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
    except socket.gaierror as error:
        if error.errno == socket.EAI_AGAIN:
            raise Transient(f"The address of {host} could not be looked up") from None
        raise Refused(f"There is no host called {host}") from None
    return list(dict.fromkeys(str(entry[4][0]) for entry in found))


class _TimedStream(httpcore.NetworkStream):
    """A timeout on each read would let a server that sends a byte at a time hold a worker for ever."""

    def __init__(self, stream: httpcore.NetworkStream, deadline: Deadline) -> None:
        self._stream = stream
        self._deadline = deadline

    def read(self, max_bytes: int, timeout: float | None = None) -> bytes:
        return self._stream.read(max_bytes, self._deadline.remaining())

    def write(self, buffer: bytes, timeout: float | None = None) -> None:
        self._stream.write(buffer, self._deadline.remaining())

    def start_tls(
        self, ssl_context: ssl.SSLContext, server_hostname: str | None = None, timeout: float | None = None
    ) -> httpcore.NetworkStream:
        secured = self._stream.start_tls(ssl_context, server_hostname, self._deadline.remaining())
        return _TimedStream(secured, self._deadline)

    def get_extra_info(self, info: str) -> Any:
        return self._stream.get_extra_info(info)

    def close(self) -> None:
        self._stream.close()
