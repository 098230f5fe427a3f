"""Waitress, told how long a body may be as soon as the headers are in.

It stores a whole body before the app sees the request, so the app cannot refuse one in time.
"""

import copy
import socket
from collections.abc import Callable, Mapping
from typing import Any

from flask import Flask
from waitress import create_server
from waitress.channel import HTTPChannel
from waitress.parser import HTTPRequestParser

STRANGERS_BYTES = 64 * 2**10

Allowance = Callable[[Mapping[str, str]], int]
"""From a request's headers, named in capitals, to the bytes that its credential allows, or 0."""


def create(
    app: Flask, listener: socket.socket, threads: int, allowance: Allowance, **options: Any
) -> Any:
    """A server to `run`. A longer body gets 413, and is not read. `options` are Waitress's."""

    class Parser(HTTPRequestParser):  # type: ignore[misc]
        adj: Any

        def parse_header(self, header_plus: bytes) -> None:
            super().parse_header(header_plus)
            if self.chunked or self.content_length >= STRANGERS_BYTES:
                self.adj = copy.copy(self.adj)
                self.adj.max_request_body_size = max(STRANGERS_BYTES, allowance(self.headers))

    class Channel(HTTPChannel):  # type: ignore[misc]
        parser_class = Parser

    server = create_server(
        app, sockets=[listener], threads=threads, max_request_header_size=STRANGERS_BYTES, **options
    )
    server.channel_class = Channel
    return server
