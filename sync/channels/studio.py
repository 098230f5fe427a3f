"""A connection to Label Studio: its errors in plain words, and listings that skip no row."""

import json
import math
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime
from functools import cache, partial
from http import HTTPStatus
from typing import Any

import httpx
from label_studio_sdk import LabelStudio
from label_studio_sdk.core.api_error import ApiError
from label_studio_sdk.core.parse_error import ParsingError
from label_studio_sdk.core.request_options import RequestOptions
from pydantic import ValidationError

from sync.channels.protocol import Submission
from sync.channels.tasks import Annotation, Filter, StoredPrediction, StudioTask, TaskPage
from sync.channels.transport import Renewal, TooLargeError, guard
from sync.errors import ChannelError

PAGE = 100  # The most projects that Label Studio gives at once.
LISTING_PAGE = 1000  # Tasks without their annotations are small.
SECONDS = 60  # To connect, and between any two parts of a reply.
# The SDK repeats a request after a server error, which would create things twice.
ONCE = RequestOptions(max_retries=0)
# A write is stamped when it starts and visible when it commits, so each pull looks back this far.
SLOWEST_COMMIT = timedelta(seconds=30)
TIME_FORMAT = "%Y-%m-%dT%H:%M:%S.%fZ"


class RefusedError(ChannelError):
    def __init__(self, message: str, status: int | None) -> None:
        super().__init__(message)
        self.status = status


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
            timeout=SECONDS,
            auth=Renewal(self._renewed),
            headers={"Accept-Encoding": "identity"},  # Or the limit on replies would not hold.
            follow_redirects=True,
            trust_env=through_proxy,
            event_hooks={"response": [self._inspect]},
        )
        self._client: LabelStudio | None = None
        self._emails: dict[int, str] = {}

    @contextmanager
    def api(self) -> Iterator[Any]:
        """The SDK's client. What goes wrong in the block is raised as a ChannelError.

        Untyped, since the SDK's types describe the paid edition's replies and not these.
        """
        try:
            # Without the slash, it would drop the end of a path when it renews the token.
            self._client = self._client or LabelStudio(
                base_url=f"{self.url}/", api_key=self._token, httpx_client=self._http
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
        except (json.JSONDecodeError, UnicodeError, RecursionError, ParsingError, ValidationError):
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

    def projects(self, *ids: int) -> list[Any]:
        """The id, description and creation time of these projects, or else of all, by id."""
        with self.api() as api:
            listing = partial(
                api.projects.list,
                ids=",".join(map(str, ids)) or None,
                include="id,created_at,description",
                ordering="id",
                page_size=PAGE,
            )
            # Paged by hand: the SDK asks for one page too many, and takes any 404 for the end.
            first = listing(page=1)
            found = list(first.items)
            for number in range(2, math.ceil(first.response.count / PAGE) + 1):
                found += (page := listing(page=number)).items
                if page.response.count < first.response.count:
                    raise ChannelError("A project was deleted while they were listed. Try again.")
            return found

    def tasks(self, project: int, any_of: Sequence[Filter], nested: str) -> list[StudioTask]:
        """Tasks by id, with their "annotations" or the versions of their "predictions"."""
        inner = (Annotation if nested == "annotations" else StoredPrediction).model_fields
        fields, first = [nested, *inner], list[StudioTask]()
        with suppress(TooLargeError):
            page = self._page(project, "or", any_of, fields, PAGE)
            if len(first := page.tasks) >= page.total:
                return first
        # A query has one conjunction, so each condition goes on by itself.
        last = first[-1].id if first else 0
        pages = (page for one in any_of for page in self._walk(project, [one], fields, PAGE, last))
        rest = {task.id: task for page in pages for task in page}
        return [*first, *(rest[number] for number in sorted(rest))]

    def task_pages(self, project: int, all_of: Sequence[Filter]) -> Iterator[list[StudioTask]]:
        """By id, with their overlap and counts."""
        counts = ["overlap", "total_annotations", "cancelled_annotations"]
        return self._walk(project, all_of, counts, LISTING_PAGE)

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
        headers["Authorization"] = self._authorization()
        return self._http.stream(
            "GET", url, headers=headers, timeout=seconds, follow_redirects=False
        )

    def _walk(
        self,
        project: int,
        all_of: Sequence[Filter],
        fields: Sequence[str],
        most: int,
        last: int = 0,
    ) -> Iterator[list[StudioTask]]:
        """By id and not by page number, so that a deletion meanwhile hides no other task.

        A short page is not the end, since a server may have a lower limit of its own.
        """
        size = most
        while True:
            filters = [*all_of, Filter("id", "greater", "Number", last)]
            try:
                page = self._page(project, "and", filters, fields, size)
            except TooLargeError:
                if size > 1:
                    size = max(1, size // 10)
                    continue
                page = self._page(project, "and", filters, [f for f in fields if f != "result"], 1)
            if page.tasks:
                yield page.tasks
            if not 0 < len(page.tasks) < page.total:
                return
            last, size = page.tasks[-1].id, min(most, 2 * size)

    def _page(
        self,
        project: int,
        conjunction: str,
        filters: Sequence[Filter],
        fields: Sequence[str],
        size: int,
    ) -> TaskPage:
        items = [
            {"filter": f"filter:tasks:{f.field}", "operator": f.operator}
            | {"type": f.type, "value": f.value}
            for f in filters
        ]
        query = {"filters": {"conjunction": conjunction, "items": items}, "ordering": ["tasks:id"]}
        # One list of names trims both the task and what is nested in it.
        include = ",".join(["id", "data", "updated_at", "is_labeled", *fields])
        chosen = {"project": project, "query": json.dumps(query), "page_size": size}
        form = {"include": include, "fields": "all", "resolve_uri": False}
        with self.api():
            return TaskPage.model_validate(self.call("GET", "api/tasks/", params=chosen | form))

    def _authorization(self) -> str:
        with self.api() as api:
            return str(api._client_wrapper.get_headers()["Authorization"])

    def _renewed(self) -> str:
        self._client = None
        return self._authorization()

    def _inspect(self, reply: httpx.Response) -> None:
        if reply.url.path.startswith(httpx.URL(f"{self.url}/api/").path):
            guard(reply)
        date = reply.headers.get("date")
        self.clock = parsedate_to_datetime(date) if date else datetime.now(UTC)

    def _refusal(self, status: int | None, body: object) -> RefusedError:
        if status == HTTPStatus.UNAUTHORIZED:
            message = (
                f"Label Studio at {self.url} refused the token. Set LABEL_STUDIO_API_KEY to a "
                "current one from its Account & Settings page; legacy tokens are off by default."
            )
        elif status == HTTPStatus.TOO_MANY_REQUESTS:
            message = f"{self.url} limits how often it is called. Raise that limit for Terraloop."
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
