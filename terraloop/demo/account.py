"""A person's side of Label Studio: the forms and calls that their browser would send."""

from http import HTTPStatus
from typing import Any

import httpx

from sync.channels.forms import LOGIN, is_accepted
from sync.channels.projects import queue_name
from terraloop.errors import UsageError


class Account:
    def __init__(self, invite_link: str, email: str, password: str) -> None:
        """Logs in, after signing up by the link if the account is new."""
        self.email = email
        self.http = httpx.Client(
            base_url=httpx.URL(invite_link).join("/"), timeout=60, trust_env=False
        )
        self._projects: dict[str, int] = {}
        if any(is_accepted(self.http, form, email, password) for form in (LOGIN, invite_link)):
            return
        raise UsageError(f"Cannot sign {email} in to Label Studio. Start the demo in a new folder.")

    def project(self, title: str = "") -> int | None:
        """The id of this person's queue for the question of that title, once they have one."""
        name = queue_name(title, self.email)
        if name not in self._projects:
            query = {"title": name, "include": "id,title"}
            found = self.http.get("/api/projects/", params=query).raise_for_status().json()
            self._projects |= {project["title"]: project["id"] for project in found["results"]}
        return self._projects.get(name)

    def next_task(self, title: str = "") -> dict[str, Any] | None:
        """What "Label All Tasks" would show."""
        if (project := self.project(title)) is None:
            return None
        reply = self.http.get(f"/api/projects/{project}/next/")
        if reply.status_code == HTTPStatus.NOT_FOUND:
            return None
        task: dict[str, Any] = reply.raise_for_status().json()
        return task

    def submit(self, task: int, result: list[dict[str, Any]], **fields: object) -> int:
        """Gives the annotation's id."""
        reply = self.http.post(f"/api/tasks/{task}/annotations/", json={"result": result, **fields})
        return int(reply.raise_for_status().json()["id"])
