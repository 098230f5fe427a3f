"""The routes of tile images and webhooks. None of them touches a model."""

import hmac
from collections.abc import Callable

from flask import Blueprint, Response, abort, request

from ml_backend.links import Hook, Links


def create_blueprint(
    links: Links, render: Callable[[str, str], bytes | None], wake: Callable[[Hook, int], None]
) -> Blueprint:
    """`render` gives the PNG of an assignment's key and view; `wake` asks for a sync."""
    routes = Blueprint("tiles", __name__)

    @routes.post("/webhook/<any(queue, project):hook>/<int:number>")
    def webhook(hook: Hook, number: int) -> dict[str, str]:
        given = request.headers.get("Authorization", "")
        expected = links.webhook_headers(hook, number)["Authorization"]
        if not hmac.compare_digest(given.encode(), expected.encode()):
            abort(401)
        wake(hook, number)
        return {"status": "woken"}

    @routes.get("/tiles/<key>/<view>.png")
    def picture(key: str, view: str) -> Response:
        """The key is the credential: it is random, and known only to its task."""
        headers = {"Access-Control-Allow-Origin": "*", "Cache-Control": "private, max-age=86400"}
        return Response(render(key, view) or abort(404), headers=headers, mimetype="image/png")

    return routes
