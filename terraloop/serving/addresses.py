"""Where the backend and Label Studio are, as each party reaches them."""

import errno
import os
import socket
from contextlib import suppress
from dataclasses import dataclass, field

from campaign import facts
from campaign.folder import Campaign
from ml_backend.links import Links
from terraloop.errors import UsageError

EVERY_INTERFACE = "0.0.0.0"


@dataclass(frozen=True)
class Addresses:
    host: str
    port: int
    links: Links
    studio_port: int | None  # None where Label Studio is not ours to start.
    studio_url: str
    studio_browser_url: str
    studio_token: str = field(repr=False)

    @classmethod
    def of(
        cls, campaign: Campaign, port: int | None = None, studio_port: int | None = None
    ) -> "Addresses":
        """A port that is not given is the one that the campaign was last served on."""
        server = campaign.settings.server
        with campaign.session() as session:
            port = port or facts.BACKEND_PORT.get(session)
            studio_port = studio_port or facts.STUDIO_PORT.get(session)
        name = socket.gethostname() if server.host == EVERY_INTERFACE else server.host
        backend_url = server.backend_url.rstrip("/") or f"http://{name}:{port}"
        webhook_url = server.webhook_url.rstrip("/") or backend_url

        url, token = (os.environ.get(f"LABEL_STUDIO_{x}", "").strip() for x in ("URL", "API_KEY"))
        if bool(url) != bool(token):
            raise UsageError(
                "Only one of LABEL_STUDIO_URL and LABEL_STUDIO_API_KEY is set. Set both to use "
                "that Label Studio, or neither to have one started."
            )
        studio_url = url.rstrip("/") or f"http://{name}:{studio_port}"
        return cls(
            host=server.host,
            port=port,
            links=Links(backend_url, webhook_url, campaign.secrets.signed),
            studio_port=None if url else studio_port,
            studio_url=studio_url,
            studio_browser_url=server.studio_url.rstrip("/") or studio_url,
            studio_token=token or campaign.secrets.studio_token,
        )

    def remember(self, campaign: Campaign) -> None:
        with campaign.session() as session:
            facts.BACKEND_PORT.set(session, self.port)
            if self.studio_port:
                facts.STUDIO_PORT.set(session, self.studio_port)

    def is_listening(self, port: int) -> bool:
        with suppress(OSError), socket.create_connection((self.host, port), timeout=1):
            return True
        return False

    def listen(self, port: int, option: str) -> socket.socket:
        try:
            return socket.create_server((self.host, port))
        except OSError as error:
            if error.errno in (errno.EADDRINUSE, errno.EACCES):
                raise UsageError(
                    f"Port {port} is taken. Stop what is using it, or choose another with {option}."
                ) from error
            raise UsageError(
                f"Cannot listen on {self.host}. Set server.host to an address of this machine."
            ) from error
