"""A connection to Label Studio: its errors in plain words, and its tasks parsed at the edge."""

import json
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime
from functools import cache, partial
from http import HTTPStatus
from typing import Any

import httpx
from label_studio_sdk import LabelStudio
from label_studio_sdk.core.api_error import ApiError
from label_studio_sdk.core.request_options import RequestOptions
from pydantic import BaseModel

from sync.channels.protocol import Submission
from sync.errors import ChannelError

PAGE = 100  # The most projects that Label Studio gives at once.
# The SDK repeats a request after a server error, which would create things twice.
ONCE = RequestOptions(max_retries=0)
# A write is stamped when it starts and visible when it commits, so each pull looks back this far.
SLOWEST_COMMIT = timedelta(seconds=30)
TIME_FORMAT = "%Y-%m-%dT%H:%M:%S.%fZ"


class RefusedError(ChannelError):
    def __init__(self, message: str, status: int | None) -> None:
        super().__init__(message)
        self.status = status


class Annotation(BaseModel, frozen=True):
    id: int
    completed_by: int | None
    result: Any
    was_cancelled: bool
    ground_truth: bool
    lead_time: float | None
    updated_at: datetime


class StoredPrediction(BaseModel, frozen=True):
    id: int
    model_version: str | None
    score: float | None


class StudioTask(BaseModel, frozen=True):
    id: int
    data: dict[str, Any]
    updated_at: datetime
    is_labeled: bool
    annotations: list[Annotation] = []
    predictions: list[StoredPrediction] = []
    overlap: int = 1
    total_annotations: int = 0
    cancelled_annotations: int = 0


class _TaskPage(BaseModel):
    tasks: list[StudioTask]
    total: int


@dataclass(frozen=True)
class Filter:
    """A condition in the Data Manager's query language."""

    field: str
    operator: str
    type: str
    value: object


class Studio:
    """`token` is a legacy token or a personal access token, which the SDK keeps renewing.

    `alias` is its address as browsers know it, which tasks may use for its files.
    """

    def __init__(
        self, url: str, token: str, *, alias: str = "", through_proxy: bool = False
    ) -> None:
        self.url = url.rstrip("/")
        self.names = self.url, (alias or url).rstrip("/")
        self.clock = datetime.now(UTC)  # Its own, at its last reply.
        self._token = token
        self._http = httpx.Client(
            timeout=60,
            follow_redirects=True,
            trust_env=through_proxy,
            event_hooks={"response": [self._read_clock]},
        )
        self._client: LabelStudio | None = None
        self._emails: dict[int, str] = {}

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

    def emails(self) -> list[str]:
        with self.api() as api:
            self._emails = {user.id: user.email.lower() for user in api.users.list() if user.email}
        return list(self._emails.values())

    def submission(self, annotation: Annotation) -> Submission:
        user = annotation.completed_by or 0
        if user not in self._emails:
            self.emails()
        return Submission(
            id=str(annotation.id),
            author=self._emails.setdefault(user, f"former member {user}"),
            result=annotation.result,
            skipped=annotation.was_cancelled,
            seconds=annotation.lead_time,
            at=annotation.updated_at,
            starred=annotation.ground_truth,
        )

    def projects(self) -> list[Any]:
        """The id, description and creation time of every project."""
        with self.api() as api:
            listing = partial(api.projects.list, include="id,created_at,description")
            found: list[Any] = []
            # Paged by hand: the SDK asks for one page too many, and takes any 404 for the end.
            while True:
                page = listing(page=len(found) // PAGE + 1, page_size=PAGE)
                found += page.items
                if len(page.items) < PAGE or len(found) >= page.response.count:
                    return found

    def tasks(self, project: int, any_of: Sequence[Filter], nested: str) -> list[StudioTask]:
        """Tasks by id, with their "annotations" or the versions of their "predictions"."""
        inner = (Annotation if nested == "annotations" else StoredPrediction).model_fields
        found: list[StudioTask] = []
        while True:
            number = len(found) // PAGE + 1
            page = self._page(project, "or", any_of, [nested, *inner], number, PAGE)
            found += page.tasks
            if len(page.tasks) < PAGE or len(found) >= page.total:
                return found

    def first_tasks(self, project: int, all_of: Sequence[Filter], count: int) -> list[StudioTask]:
        """By id, with their overlap and counts."""
        counts = ["overlap", "total_annotations", "cancelled_annotations"]
        return self._page(project, "and", all_of, counts, 1, count).tasks

    def update_task(self, task: int | str, **fields: object) -> bool:
        """False if it has been deleted."""
        try:
            with self.api() as api:
                api.tasks.update(str(task), **fields)
        except RefusedError as error:
            if error.status != HTTPStatus.NOT_FOUND:
                raise
            return False
        return True

    def call(self, method: str, path: str, **options: Any) -> Any:
        """Through the SDK's client, for a route that it lacks or that it parses slowly."""
        with self.api() as api:
            reply = api._client_wrapper.httpx_client.request(path, method=method, **options)
            if not reply.is_success:
                is_json = "json" in reply.headers.get("content-type", "")
                raise ApiError(
                    status_code=reply.status_code, body=reply.json() if is_json else None
                )
            return reply.json()

    def serves(self, url: httpx.URL) -> bool:
        ours = httpx.URL(self.url)
        return (url.scheme, url.netloc) == (ours.scheme, ours.netloc)

    def download(self, url: httpx.URL, seconds: float) -> AbstractContextManager[httpx.Response]:
        """Any address, without following redirects. Only Label Studio's own gets the token."""
        headers = {"Accept-Encoding": "identity"}
        if not self.serves(url):
            return _strangers().stream("GET", url, headers=headers, timeout=seconds)
        with self.api() as api:
            headers["Authorization"] = api._client_wrapper.get_headers()["Authorization"]
        return self._http.stream(
            "GET", url, headers=headers, timeout=seconds, follow_redirects=False
        )

    def _page(
        self,
        project: int,
        conjunction: str,
        filters: Sequence[Filter],
        fields: Sequence[str],
        number: int,
        size: int,
    ) -> _TaskPage:
        items = [
            {"filter": f"filter:tasks:{f.field}", "operator": f.operator}
            | {"type": f.type, "value": f.value}
            for f in filters
        ]
        query = {"filters": {"conjunction": conjunction, "items": items}, "ordering": ["tasks:id"]}
        # One list of names trims both the task and what is nested in it.
        include = ",".join(["id", "data", "updated_at", "is_labeled", *fields])
        chosen = {"project": project, "query": json.dumps(query), "page": number, "page_size": size}
        form = {"include": include, "fields": "all", "resolve_uri": False}
        return _TaskPage.model_validate(self.call("GET", "api/tasks/", params=chosen | form))

    def _read_clock(self, reply: httpx.Response) -> None:
        date = reply.headers.get("date")
        self.clock = parsedate_to_datetime(date) if date else datetime.now(UTC)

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


@cache
def _strangers() -> httpx.Client:
    """Apart from Label Studio's client, so that they share no cookie."""
    return httpx.Client()
