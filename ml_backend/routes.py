"""The routes that Label Studio and annotators' browsers call. None of them touches a model."""

import hmac
from collections.abc import Callable
from dataclasses import dataclass

from flask import Blueprint, Response, abort, request


@dataclass(frozen=True)
class Links:
    """The addresses of these routes, for those who are to call them."""

    browser_url: str
    studio_url: str  # The backend as Label Studio reaches it.
    signing_key: str

    def picture(self, key: str, view: str) -> str:
        return f"{self.browser_url}/tiles/{key}/{view}.png"

    def webhook(self, queue: int) -> str:
        return f"{self.studio_url}/webhook/{queue}"

    def webhook_headers(self, queue: int) -> dict[str, str]:
        return {"Authorization": _authorization(self.signing_key, queue)}


def create_blueprint(
    signing_key: str, render: Callable[[str, str], bytes | None], wake: Callable[[int], None]
) -> Blueprint:
    """`render` gives the PNG of an assignment's key and view; `wake` asks for a queue's sync."""
    routes = Blueprint("backend", __name__)

    @routes.get("/health")
    def health() -> dict[str, str]:
        return {"status": "UP"}

    @routes.post("/webhook/<int:queue>")
    def webhook(queue: int) -> dict[str, str]:
        given = request.headers.get("Authorization", "")
        if not hmac.compare_digest(given.encode(), _authorization(signing_key, queue).encode()):
            abort(401)
        wake(queue)
        return {"status": "woken"}

    @routes.get("/tiles/<key>/<view>.png")
    def picture(key: str, view: str) -> Response:
        """The key is the credential: it is random, and known only to its task."""
        headers = {"Access-Control-Allow-Origin": "*", "Cache-Control": "private, max-age=86400"}
        return Response(render(key, view) or abort(404), headers=headers, mimetype="image/png")

    return routes


def _authorization(signing_key: str, queue: int) -> str:
    """Any member can read a webhook's headers, so each one opens nothing but its own route."""
    signature = hmac.digest(signing_key.encode(), f"webhook {queue}".encode(), "sha256")
    return f"Bearer {signature.hex()}"
