"""A campaign: one folder."""

import hmac
import json
import os
import secrets
from contextlib import AbstractContextManager, closing, suppress
from functools import cached_property
from pathlib import Path

from pydantic import BaseModel, Field, ValidationError
from sqlalchemy.orm import Session

from campaign.database import Database, Lock
from campaign.errors import CampaignError
from campaign.files import write_whole
from campaign.servers import Server, named_url
from campaign.settings import Settings, read_settings, settings_file

SETTINGS_FILE = "terraloop.toml"
DATABASE_FILE = "campaign.db"
PRIVATE_FOLDER = "private"
SECRETS_FILE = "secrets.json"  # In the private folder, as are the next two.
URL_FILE = "database-url"  # Where the database is on a server.
PLACE_FILE = "place"  # Where the folder of such a campaign last was.
PROJECTS_FOLDER = "projects"
PROJECT_KIND = "project"


class Secrets(BaseModel, frozen=True):
    campaign_id: str = Field(default_factory=lambda: secrets.token_hex(4))
    signing_key: str = Field(default_factory=secrets.token_hex, repr=False)
    console_password: str = Field(default_factory=lambda: secrets.token_urlsafe(12), repr=False)
    studio_password: str = Field(default_factory=lambda: secrets.token_urlsafe(12), repr=False)
    studio_token: str = Field(default_factory=lambda: secrets.token_hex(20), repr=False)

    @classmethod
    def read(cls, private: Path) -> "Secrets":
        return cls.model_validate_json((private / SECRETS_FILE).read_bytes())

    def save(self, private: Path) -> None:
        write_whole(private / SECRETS_FILE, self.model_dump_json(indent=2).encode())

    def signed(self, purpose: str) -> str:
        """A secret for one purpose, which is no clue to any other."""
        return hmac.digest(self.signing_key.encode(), purpose.encode(), "sha256").hex()


class Campaign:
    def __init__(self, folder: Path, *, may_be_copy: bool = False) -> None:
        """A copy of the folder would share a database on a server, and so is refused."""
        self.folder = folder.resolve()
        if not (folder / SETTINGS_FILE).is_file():
            raise CampaignError(
                f"{self.folder} is not a campaign. Go to one, name one with `terraloop -C DIR`, "
                "or make one with `terraloop init DIR`."
            )
        self.settings = read_settings(folder / SETTINGS_FILE)
        self.private = self.folder / PRIVATE_FOLDER
        try:
            self.secrets = Secrets.read(self.private)
        except (FileNotFoundError, ValidationError) as error:
            raise self._lost(f"{PRIVATE_FOLDER}/{SECRETS_FILE}") from error
        server = _remembered_server(self.folder, self.settings, self.secrets)
        if not (server or (self.folder / DATABASE_FILE).exists()):
            raise self._lost(f"{DATABASE_FILE} or {PRIVATE_FOLDER}/{URL_FILE}")
        if server and not (may_be_copy or server.annex):
            self._check_is_no_copy(server)
        self.database = Database(server or self.folder / DATABASE_FILE, self.private)
        self.database.open(self.secrets.campaign_id)

    @classmethod
    def create(cls, folder: Path, settings: Settings, url: str | None = None) -> "Campaign":
        """In the empty database at `url`, or else in a file. A project's is beside its home's."""
        private, keys = folder / PRIVATE_FOLDER, Secrets()
        if (folder / SETTINGS_FILE).exists() or (folder / DATABASE_FILE).exists():
            raise CampaignError(f"{folder} is a campaign already. Use it, or name another folder.")
        if (private / URL_FILE).exists():
            raise CampaignError(f"{folder} has lost {SETTINGS_FILE}. Restore it from a backup.")
        server = Server.at(url) if url else _remembered_server(folder.resolve(), settings, keys)
        folder.mkdir(parents=True, exist_ok=True)
        if not server:
            # It holds the gold, and the keys to the images.
            (folder / DATABASE_FILE).touch(0o600)
        # First, so that a wrong URL leaves the folder as it was.
        with closing(Database(server or folder / DATABASE_FILE, private)) as database:
            database.claim(keys.campaign_id)
        private.mkdir(exist_ok=True)
        private.chmod(0o700)
        (private / ".gitignore").write_text("*\n")
        keys.save(private)
        if url:
            (private / URL_FILE).write_text(f"{url.strip()}\n", "utf-8")
        (folder / SETTINGS_FILE).write_text(settings_file(settings).rstrip() + "\n", "utf-8")
        return cls(folder)

    def session(self) -> AbstractContextManager[Session]:
        """Commits at the end. Commit sooner before anything slow: a write blocks other writers."""
        return self.database.session()

    def lock(self, name: str) -> Lock:
        """Re-entrant in one thread, and given up by a killed holder.

        It keeps out every process that shares the database. `acquire(blocking=False)` raises
        `filelock.Timeout` if another has it.
        """
        return self.database.lock(name)

    def model_path(self, name: int | str) -> Path:
        """Of a version, or of a model that is none, such as a committee's member."""
        return self.folder / "models" / f"{name}.safetensors"

    def close(self) -> None:
        self.database.close()

    @cached_property
    def home(self) -> "Campaign":
        """The campaign whose servers serve this one: itself, unless it is a project's."""
        return Campaign(self.folder.parents[1]) if self.project else self

    @property
    def project(self) -> int:
        """The id of the Label Studio project that it serves, or 0 if it has personal queues."""
        return int(self.folder.name) if self.settings.kind == PROJECT_KIND else 0

    def project_folder(self, number: int) -> Path:
        """The campaign of a Label Studio project that this one's backend serves."""
        return self.folder / PROJECTS_FOLDER / str(number)

    def projects(self) -> list[int]:
        found = (
            path.parent.name for path in self.folder.glob(f"{PROJECTS_FOLDER}/*/{SETTINGS_FILE}")
        )
        return sorted(int(name) for name in found if name.isdecimal())

    def cache(self, *names: str) -> Path:
        """A folder of files that can be made again."""
        return self.private.joinpath("cache", *names)

    def stored_path(self, path: Path) -> str:
        """A path as the database keeps it: relative if inside, so that the folder can move."""
        path = Path(os.path.abspath(path))  # noqa: PTH100 - `resolve` would lose a link's sidecars.
        return str(path.relative_to(self.folder) if path.is_relative_to(self.folder) else path)

    def _check_is_no_copy(self, server: Server) -> None:
        """One that has moved, or that another machine mounts elsewhere, finds no twin."""
        note = self.private / PLACE_FILE
        with suppress(OSError, ValueError):
            database, last = json.loads(note.read_bytes())
            if database == str(server) and self.folder.samefile(last):
                return
            twin = Secrets.read(Path(last, PRIVATE_FOLDER))
            if (database, twin.campaign_id) == (str(server), self.secrets.campaign_id):
                raise CampaignError(
                    f"{self.folder} is a copy of {last}, and would write to its database. Give it "
                    "one of its own with `terraloop database --to-file`, or remove the original."
                )
        write_whole(note, json.dumps([str(server), str(self.folder)]).encode())

    def _lost(self, what: str) -> CampaignError:
        return CampaignError(f"{self.folder} has lost {what}. Restore the folder from a backup.")


def _remembered_server(folder: Path, settings: Settings, keys: Secrets) -> Server | None:
    """The environment may give another way to reach it, as after a change of host or password."""
    is_project = settings.kind == PROJECT_KIND
    file = (folder.parents[1] if is_project else folder) / PRIVATE_FOLDER / URL_FILE
    if not file.exists():
        return None
    server = Server.at(named_url() or file.read_text("utf-8"))
    return server.for_project(keys.campaign_id) if is_project else server
