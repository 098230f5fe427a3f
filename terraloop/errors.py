"""The errors that reach the admin as one line, not as a traceback."""

from campaign.errors import CampaignError
from imagery.errors import ImageryError
from label_configs.errors import ConfigError, ResultError
from ml_backend.errors import ModelError
from quality_plugins.errors import QualityError
from sync.errors import SyncError


class UsageError(Exception):
    """A command cannot do what was asked. The message gives the cause and the remedy."""


EXPECTED_ERRORS = (
    CampaignError,
    ConfigError,
    ImageryError,
    ModelError,
    OSError,
    QualityError,
    ResultError,
    SyncError,
    UsageError,
)


def one_line(error: Exception) -> str:
    text = " ".join(str(error).split())
    if isinstance(error, OSError):
        return f"{text}. Check the path, its permissions and the free disk space."
    return text
