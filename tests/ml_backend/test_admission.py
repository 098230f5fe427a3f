import socket
import threading

import httpx
import pytest
from flask import Flask, request

from terraloop.serving import admission

MEGABYTE = 2**20


@pytest.fixture(scope="module")
def address():
    app, listener = Flask("echo"), socket.create_server(("127.0.0.1", 0))
    app.post("/")(lambda: str(len(request.get_data())))
    server = admission.create(app, listener, 1, lambda headers: MEGABYTE * ("COOKIE" in headers))
    threading.Thread(target=server.run, daemon=True).start()
    yield listener.getsockname()
    server.task_dispatcher.shutdown()


@pytest.mark.parametrize(
    "rest",
    [
        "Content-Length: 65536\r\n\r\n",
        f"Cookie: a\r\nContent-Length: {MEGABYTE}\r\n\r\n",
        f"Transfer-Encoding: chunked\r\n\r\nFFFFFF\r\n{'x' * 65528}",
    ],
    ids=["a stranger's", "past the allowance", "of no stated length"],
)
def test_a_body_that_is_too_long_is_refused_before_it_has_been_sent(address, rest):
    with socket.create_connection(address, timeout=30) as connection:
        connection.sendall(f"POST / HTTP/1.1\r\nHost: here\r\n{rest}".encode())
        assert connection.recv(100).startswith(b"HTTP/1.1 413")


@pytest.mark.parametrize(("size", "headers"), [(60_000, {}), (900_000, {"Cookie": "a"})])
def test_a_body_within_its_allowance_arrives(address, size, headers):
    url = "http://{}:{}/".format(*address)
    assert httpx.post(url, content=bytes(size), headers=headers, trust_env=False).text == str(size)
