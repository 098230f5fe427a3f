"""What the SDK's HTTP client lacks: a limit on replies, and a second try with a new token."""

from collections.abc import Callable, Generator, Iterator
from http import HTTPStatus

import httpx

from sync.errors import ChannelError

LARGEST_REPLY = 32 * 2**20


class TooLargeError(ChannelError):
    """Any member can store an annotation of 250 MB."""


class Renewal(httpx.Auth):
    """The SDK renews an access token by our clock, and Label Studio refuses it by its own."""

    def __init__(self, renewed: Callable[[], str]) -> None:
        self._renewed = renewed

    def auth_flow(self, request: httpx.Request) -> Generator[httpx.Request, httpx.Response, None]:
        reply = yield request
        is_access_token = request.headers.get("Authorization", "").startswith("Bearer ")
        if reply.status_code == HTTPStatus.UNAUTHORIZED and is_access_token:
            request.headers["Authorization"] = self._renewed()
            yield request


def guard(reply: httpx.Response) -> None:
    """Called with the headers of a reply from the API, before its body is read."""
    method = reply.request.method
    if method != "GET" and reply.status_code in (
        (301, 302, 303) if method == "POST" else (302, 303)
    ):
        # It would be followed with a GET, which succeeds and changes nothing.
        target = reply.url.join(reply.headers.get("location", ""))
        raise ChannelError(
            f"Label Studio redirects to {target.scheme}://{target.netloc.decode()}. "
            "Set LABEL_STUDIO_URL to the address that it ends up at."
        )
    assert isinstance(reply.stream, httpx.SyncByteStream)
    reply.stream = _Limited(reply.stream)


class _Limited(httpx.SyncByteStream):
    def __init__(self, stream: httpx.SyncByteStream) -> None:
        self._stream = stream

    def __iter__(self) -> Iterator[bytes]:
        size = 0
        for chunk in self._stream:
            if (size := size + len(chunk)) > LARGEST_REPLY:
                raise TooLargeError(
                    f"Label Studio sent a reply of over {LARGEST_REPLY >> 20} MB. "
                    "Find the task that holds so much, and delete it."
                )
            yield chunk

    def close(self) -> None:
        self._stream.close()
