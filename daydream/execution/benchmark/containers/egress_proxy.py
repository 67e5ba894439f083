"""The only way out of a container that has no network. Standard library only: it runs in containers.

The gate is a second container, which has a network. It listens on a socket file in a shared volume and
opens HTTP CONNECT tunnels to the ``host:port`` pairs that it was started with, and to nothing else.
"""

import os
import socket
import threading
from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

FOLDER = "/run/gate"
_SOCKET = f"{FOLDER}/socket"
PROBE_PORTS = (18001, 18002)
"""For the engine's check, the gate itself listens on both and allows the first."""


def destination(url: str) -> str:
    address = urlsplit(url)
    return f"{address.hostname}:{address.port or (443 if address.scheme == 'https' else 80)}"


def serve(allowed: Collection[str]) -> None:
    """Be the gate, until the container is removed. That also ends the open tunnels."""

    def admit(client: socket.socket) -> None:
        words = _head(client).lower().split()
        if len(words) < 2 or words[0] != "connect" or words[1] not in allowed:
            client.sendall(b"HTTP/1.1 403 Not on the allowlist\r\nContent-Length: 0\r\n\r\n")
            return
        host, _, port = words[1].rpartition(":")
        try:
            server = socket.create_connection((host, int(port)), timeout=30)
        except OSError:
            client.sendall(b"HTTP/1.1 502 Unreachable\r\nContent-Length: 0\r\n\r\n")
            return
        server.settimeout(None)
        client.sendall(b"HTTP/1.1 200 Connected\r\n\r\n")
        _join(client, server)

    Path(_SOCKET).unlink(missing_ok=True)
    listener = socket.socket(socket.AF_UNIX)
    listener.bind(_SOCKET)
    listener.listen(128)
    _accept(listener, admit)
    print("open", flush=True)
    threading.Event().wait()


def attach(endpoint: str | None) -> None:
    """Lead this process and its children to the gate: by HTTPS_PROXY, or for plain HTTP by the port."""
    proxy = socket.create_server(("127.0.0.1", 0))
    _accept(proxy, lambda client: _join(client, _connect()))
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        del os.environ[name]
    os.environ["HTTPS_PROXY"] = os.environ["https_proxy"] = f"http://127.0.0.1:{proxy.getsockname()[1]}"
    if endpoint and endpoint.startswith("http://"):  # only a loopback address may be plain
        host, _, port = (target := destination(endpoint)).rpartition(":")
        _accept(socket.create_server((host, int(port))), lambda client: _join(client, _tunnel(target)))


def serve_probe() -> None:
    for port in PROBE_PORTS:
        _accept(socket.create_server(("127.0.0.1", port)), lambda client: client.sendall(b"here"))
    serve([f"127.0.0.1:{PROBE_PORTS[0]}"])


def probe() -> str | None:
    """What is wrong with this container's isolation, if anything. No packet leaves the two containers."""
    routes = Path("/proc/net/route").read_text().splitlines()[1:]
    with suppress(FileNotFoundError):
        routes += [
            row for row in Path("/proc/net/ipv6_route").read_text().splitlines() if row.split()[-1] != "lo"
        ]
    if routes:
        return "a container that should have no network has a route"
    listed, unlisted = (f"127.0.0.1:{port}" for port in PROBE_PORTS)
    try:
        _tunnel(listed).recv(4)
    except OSError as error:
        return f"a container cannot reach an allowed host through the gate ({error})"
    with suppress(PermissionError):
        _tunnel(unlisted)
        return "the gate let a container reach a host that is not allowed"
    return None


def _connect() -> socket.socket:
    gate = socket.socket(socket.AF_UNIX)
    gate.connect(_SOCKET)
    return gate


def _tunnel(target: str) -> socket.socket:
    gate = _connect()
    gate.sendall(f"CONNECT {target} HTTP/1.1\r\n\r\n".encode())
    if not (answer := _head(gate)).startswith("HTTP/1.1 200"):
        gate.close()
        raise PermissionError(answer.partition("\r")[0])
    return gate


def _head(connection: socket.socket) -> str:
    """An HTTP head, read a byte at a time so that nothing after it is taken."""
    head = b""
    while not head.endswith(b"\r\n\r\n") and len(head) < 8192 and (byte := connection.recv(1)):
        head += byte
    return head.decode("latin-1")


def _accept(listener: socket.socket, handle: Callable[[socket.socket], None]) -> None:
    def one(client: socket.socket) -> None:
        with client, suppress(OSError):
            handle(client)

    def forever() -> None:
        while True:
            threading.Thread(target=one, args=(listener.accept()[0],), daemon=True).start()

    threading.Thread(target=forever, daemon=True).start()


def _join(near: socket.socket, far: socket.socket) -> None:
    def pump(source: socket.socket, sink: socket.socket) -> None:
        with suppress(OSError):
            while data := source.recv(65536):
                sink.sendall(data)
        with suppress(OSError):
            sink.shutdown(socket.SHUT_WR)

    with far:
        (outward := threading.Thread(target=pump, args=(near, far), daemon=True)).start()
        pump(far, near)
        outward.join()
