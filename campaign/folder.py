"""A campaign: one folder."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

from filelock import FileLock
from pydantic import BaseModel, Field, ValidationError
from sqlalchemy.exc import OperationalError
from sqlalchemy.orm import Session

from campaign.database import connect
from campaign.errors import CampaignError
from campaign.settings import Settings, read_settings, settings_file

SETTINGS_FILE = "terraloop.toml"
DATABASE_FILE = "campaign.db"
PRIVATE_FOLDER = "private"
PROJECTS_FOLDER = "projects"
PROJECT_KIND = "project"


class Secrets(BaseModel, frozen=True):
    campaign_id: str = Field(default_factory=lambda: secrets.token_hex(4))
    signing_key: str = Field(default_factory=secrets.token_hex, repr=False)
    console_password: str = Field(default_factory=lambda: secrets.token_urlsafe(12), repr=False)
    studio_password: str = Field(default_factory=lambda: secrets.token_urlsafe(12), repr=False)
    studio_token: str = Field(default_factory=lambda: secrets.token_hex(20), repr=False)


class Campaign:
    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()
        if not (folder / SETTINGS_FILE).is_file():
            raise CampaignError(
                f"{self.folder} is not a campaign. Go to one, name one with `terraloop -C DIR`, "
                "or make one with `terraloop init DIR`."
            )
        self.settings = read_settings(folder / SETTINGS_FILE)
        self.private = self.folder / PRIVATE_FOLDER
        try:
            self.secrets = Secrets.model_validate_json((self.private / "secrets.json").read_bytes())
            (self.folder / DATABASE_FILE).stat()
        except (FileNotFoundError, ValidationError) as error:
            raise CampaignError(
                f"{self.folder} has lost {DATABASE_FILE} or {PRIVATE_FOLDER}/secrets.json. "
                "Restore the folder from a backup."
            ) from error
        self._engine = connect(self.folder / DATABASE_FILE)
        self._locks: dict[str, FileLock] = {}

    @classmethod
    def create(cls, folder: Path, settings: Settings) -> "Campaign":
        if (folder / SETTINGS_FILE).exists() or (folder / DATABASE_FILE).exists():
            raise CampaignError(f"{folder} is a campaign already. Use it, or name another folder.")
        private = folder / PRIVATE_FOLDER
        private.mkdir(parents=True, exist_ok=True)
        private.chmod(0o700)
        (private / ".gitignore").write_text("*\n")
        (private / "secrets.json").write_text(Secrets().model_dump_json(indent=2))
        # It holds the gold, and the keys to the images.
        (folder / DATABASE_FILE).touch(0o600)
        (folder / SETTINGS_FILE).write_text(settings_file(settings).rstrip() + "\n", "utf-8")
        return cls(folder)

    @contextmanager
    def session(self) -> Iterator[Session]:
        """Commits at the end. Commit sooner before anything slow: a write blocks other writers."""
        try:
            with Session(self._engine, expire_on_commit=False) as session:
                yield session
                session.commit()
        except OperationalError as error:
            raise CampaignError(
                f"Cannot use {self.folder / DATABASE_FILE}: {error.orig}. "
                "Check its permissions and the free disk space, and try again."
            ) from error

    def lock(self, name: str) -> FileLock:
        """A re-entrant lock across processes, which a killed holder gives up."""
        return self._locks.setdefault(name, FileLock(self.private / f"{name}.lock"))

    def model_path(self, name: int | str) -> Path:
        """Of a version, or of a model that is none, such as a committee's member."""
        return self.folder / "models" / f"{name}.safetensors"

    def close(self) -> None:
        self._engine.dispose()

    @cached_property
    def home(self) -> "Campaign":
        """The campaign whose servers serve this one: itself, unless it is a project's."""
        return Campaign(self.folder.parents[1]) if self.settings.kind == PROJECT_KIND else self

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
