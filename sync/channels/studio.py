"""A connection to Label Studio: its errors in plain words, and its tasks parsed at the edge."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from http import HTTPStatus
from typing import Any

import httpx
from label_studio_sdk import LabelStudio
from label_studio_sdk.core.api_error import ApiError
from label_studio_sdk.core.request_options import RequestOptions
from pydantic import BaseModel

from sync.errors import ChannelError

PAGE = 100  # The most projects that Label Studio gives at once.
# The SDK repeats a request after a server error, which would create things twice.
ONCE = RequestOptions(max_retries=0)


class RefusedError(ChannelError):
    def __init__(self, message: str, status: int | None) -> None:
        super().__init__(message)
        self.status = status


class Annotation(BaseModel, frozen=True):
    id: int
    completed_by: int | None
    result: Any
    was_cancelled: bool
    lead_time: float | None
    updated_at: datetime


class StudioTask(BaseModel, frozen=True):
    id: int
    data: dict[str, Any]
    updated_at: datetime
    is_labeled: bool
    annotations: list[Annotation] = []
    predictions: list[Any] = []


@dataclass(frozen=True)
class Filter:
    """A condition in the Data Manager's query language."""

    field: str
    operator: str
    type: str
    value: object


class Studio:
    """`token` is a legacy token or a personal access token, which the SDK keeps renewing."""

    def __init__(self, url: str, token: str, *, through_proxy: bool = False) -> None:
        self.url = url.rstrip("/")
        self._token = token
        self._http = httpx.Client(timeout=60, follow_redirects=True, trust_env=through_proxy)
        self._client: LabelStudio | None = None

    @contextmanager
    def api(self) -> Iterator[Any]:
        """The SDK's client. What goes wrong in the block is raised as a ChannelError.

        Untyped, since the SDK's types describe the paid edition's replies and not these.
        """
        try:
            self._client = self._client or LabelStudio(
                base_url=self.url, api_key=self._token, httpx_client=self._http
            )
            yield self._client
        except (httpx.LocalProtocolError, UnicodeEncodeError):
            # The token cannot be sent as a header, and the error's message would quote it.
            raise self._refusal(HTTPStatus.UNAUTHORIZED, None) from None
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise ChannelError(
                f"Cannot reach Label Studio at {self.url} ({error}). "
                "Start it with `terraloop up` or, if it is your own, check LABEL_STUDIO_URL."
            ) from error
        except ApiError as error:
            raise self._refusal(error.status_code, error.body) from None
        except json.JSONDecodeError:
            raise self._refusal(None, None) from None

    def invite_path(self) -> str:
        with self.api() as api:
            return str(api.organizations.invites.get_invite_link().invite_url)

    def emails(self) -> dict[int, str]:
        with self.api() as api:
            return {user.id: user.email.lower() for user in api.users.list() if user.email}

    def projects(self) -> list[Any]:
        """The id, description and creation time of every project."""
        with self.api() as api:
            listing = partial(api.projects.list, include="id,created_at,description")
            return _all_pages(listing, "count")

    def tasks(self, project: int, any_of: Sequence[Filter], nested: str) -> list[StudioTask]:
        """Tasks by id, with their "annotations" or the ids of their "predictions"."""
        # One list of names trims both the task and what is nested in it.
        fields = ["id", "data", "updated_at", "is_labeled", nested]
        if nested == "annotations":
            fields += Annotation.model_fields
        items = [
            {"filter": f"filter:tasks:{f.field}", "operator": f.operator}
            | {"type": f.type, "value": f.value}
            for f in any_of
        ]
        query = {"filters": {"conjunction": "or", "items": items}, "ordering": ["tasks:id"]}
        with self.api() as api:
            listing = partial(
                api.tasks.list,
                project=project,
                query=json.dumps(query),
                include=",".join(fields),
                resolve_uri=False,
            )
            found = _all_pages(listing, "total")
        return [
            StudioTask.model_validate(task.model_dump(exclude_unset=True, warnings=False))
            for task in found
        ]

    def _refusal(self, status: int | None, body: object) -> RefusedError:
        if status == HTTPStatus.UNAUTHORIZED:
            message = (
                f"Label Studio at {self.url} refused the token. Set LABEL_STUDIO_API_KEY to a "
                "current one from its Account & Settings page; legacy tokens are off by default."
            )
        elif isinstance(body, dict):
            detail = str(body.get("validation_errors") or body.get("detail") or body)[:300]
            message = f"Label Studio at {self.url} answered {status}: {detail}. See its log."
        else:
            message = (
                f"{self.url} did not answer as Label Studio's API does (status {status}). "
                "Check that it is running, and that LABEL_STUDIO_URL is its front page."
            )
        return RefusedError(message, status)


def _all_pages(listing: Callable[..., Any], total: str) -> list[Any]:
    """Paged by hand: the SDK asks for one page too many, and takes any 404 for the end."""
    found: list[Any] = []
    while True:
        page = listing(page=len(found) // PAGE + 1, page_size=PAGE)
        found += page.items
        if len(page.items) < PAGE or len(found) >= getattr(page.response, total):
            return found
