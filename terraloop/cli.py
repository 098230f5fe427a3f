"""The `terraloop` command."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from imagery.errors import ImageryError
from label_configs.errors import ResultError
from ml_backend.errors import ModelError
from quality_plugins.errors import QualityError
from terraloop.errors import UsageError

EXPECTED_ERRORS = (ImageryError, ModelError, QualityError, ResultError, UsageError)

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


@app.callback()
def choose_campaign(
    context: typer.Context,
    campaign: Annotated[
        Path, typer.Option("-C", "--campaign", help="The campaign's folder.")
    ] = Path(),
) -> None:
    """Map change from Earth imagery in Label Studio, with a fraction of the labelling."""
    context.obj = campaign


def main() -> None:
    try:
        app()
    except EXPECTED_ERRORS as error:
        sys.exit(f"error: {' '.join(str(error).split())}")
    except OSError as error:
        sys.exit(f"error: {error}. Check the path, its permissions and the free disk space.")
