"""The backend's addresses and credentials, for those who are to call it."""

import hmac
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

from werkzeug.datastructures import Authorization

Hook = Literal["queue", "project"]


@dataclass(frozen=True)
class Credentials:
    user: str
    password: str = field(repr=False)

    def match(self, header: str) -> bool:
        """Whether an Authorization header holds them."""
        given = Authorization.from_header(header)
        told = f"{given.username}:{given.password}" if given else ""
        return hmac.compare_digest(told.encode(), f"{self.user}:{self.password}".encode())


@dataclass(frozen=True)
class Links:
    browser_url: str
    studio_url: str  # The backend as Label Studio reaches it.
    signed: Callable[[str], str] = field(repr=False)  # Gives the secret for a purpose.

    @property
    def credentials(self) -> Credentials:
        """For basic authentication. The name tells this backend from another Terraloop's."""
        return Credentials(f"terraloop-{self.signed('user')[:6]}", self.signed("password")[:32])

    @property
    def assistant(self) -> str:
        """The ML backend of personal queues, which only answers smart tools."""
        return f"{self.studio_url}/queues"

    @property
    def own_page(self) -> str:
        """Where an annotator logs in to see how they are doing."""
        return f"{self.browser_url}/me"

    def picture(self, key: str, view: str) -> str:
        return f"{self.browser_url}/tiles/{key}/{view}.png"

    def webhook(self, hook: Hook, number: int) -> str:
        return f"{self.studio_url}/webhook/{hook}/{number}"

    def webhook_headers(self, hook: Hook, number: int) -> dict[str, str]:
        """Any member can read a webhook's headers, so each one opens nothing but its own route."""
        return {"Authorization": f"Bearer {self.signed(f'{hook} {number}')}"}
