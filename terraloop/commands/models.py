"""`models`: the versions of a campaign's model."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from terraloop.commands.context import open_campaign, open_loop
from terraloop.commands.output import JsonFlag, print_figures, print_json, print_table

if TYPE_CHECKING:
    from sync.learning import VersionStatus

models = typer.Typer(invoke_without_command=True)

Number = Annotated[int, typer.Argument(min=1, help="A version.")]
NumberOrLive = Annotated[int | None, typer.Argument(min=1, help="By default, the live version.")]

BAR_WIDTH = 20


@models.callback()
def list_models(context: typer.Context, as_json: JsonFlag = False) -> None:
    """List the model's versions, compare them, or choose which is live."""
    if context.invoked_subcommand is None:
        from sync import learning

        campaign = open_campaign(context)
        with campaign.session() as session:
            versions = learning.versions(session, campaign.settings)
        (print_json if as_json else print_versions)(versions)


@models.command()
def show(context: typer.Context, version: NumberOrLive = None, as_json: JsonFlag = False) -> None:
    """Show a version's settings, scores and training curve. JSON adds the tiles it learned from."""
    from sync import versions

    with open_campaign(context).session() as session:
        found = versions.find(session, version)
        record = {"version": found.id, "started_from": found.started_from, **found.record}
        if as_json:
            print_json(record | {"labels": found.labels})
            return
    recipe, scores, curve = (record.pop(name) for name in ("recipe", "scores", "curve"))
    print_figures(record | recipe | (scores or {}), as_json=False)
    print()
    rows = ((p["step"], round(p["seconds"]), p["loss"], p["f1"], _bar(p["f1"])) for p in curve)
    print_table(["step", "seconds", "loss", "F1 on crops", ""], rows)


@models.command()
def compare(
    context: typer.Context, first: Number, second: NumberOrLive = None, as_json: JsonFlag = False
) -> None:
    """Score two versions on the validation labels as they are now."""
    from sync import versions

    found = versions.compare(open_loop(context), first, second)
    if as_json:
        print_json(found)
        return
    rows = [(n, *asdict(scores).values(), found.savings[n]) for n, scores in found.scores.items()]
    headers = ["version", "accuracy", "precision", "recall", "F1", "IoU", "mean IoU", "saving"]
    print_table(headers, rows)
    lead = found.difference
    print(
        f"\nOn {found.tiles} tiles, version {rows[-1][0]} differs from version {first} by "
        f"{lead.f1:+.3f} of F1 (90% interval {lead.low:+.3f} to {lead.high:+.3f})."
    )


@models.command()
def promote(context: typer.Context, version: Number) -> None:
    """Put any version live."""
    from terraloop.admin import Admin

    print(Admin(open_loop(context)).promote(version))


@models.command()
def rollback(context: typer.Context) -> None:
    """Put the version live that was live before this one."""
    from terraloop.admin import Admin

    print(Admin(open_loop(context)).roll_back())


@models.command("import")
def import_model(
    context: typer.Context,
    file: Annotated[Path, typer.Argument(help="From `train`, or from `models export`.")],
) -> None:
    """Add a model as a new version. It goes live unless validation shows it worse."""
    from campaign.states import Promotion
    from sync import versions
    from terraloop.admin import Admin

    loop = open_loop(context)
    version = versions.import_file(loop, file)
    if version.promotion == Promotion.WORSE:
        print(
            f"Version {version.id} is worse than the best so far on validation, so it is not live. "
            f"`terraloop models promote {version.id}` overrules that."
        )
    else:
        print(Admin(loop).did(f"Imported {file.name}. Version {version.id} is live."))


@models.command("export")
def export_model(
    context: typer.Context,
    output: Annotated[Path, typer.Option("-o", "--output", help="The model file to write.")],
    version: NumberOrLive = None,
) -> None:
    """Write a version as one file, for `predict` or another campaign."""
    from sync import versions

    print(f"Version {versions.export_file(open_loop(context), version, output)} is in {output}.")


def print_versions(versions: Sequence["VersionStatus"]) -> None:
    if not versions:
        print("No model yet, and so no pre-labels.")
        return
    rows = [
        (
            version.number,
            "live" * version.live,
            "imported" if version.imported_from else version.training_tiles,
            version.validation_tiles,
            version.promotion,
            "withheld" if version.withheld else "shown",
            version.saving,
            version.validation_f1,
            _bar(version.validation_f1),
        )
        for version in versions
    ]
    headers = ["trained on", "judged on", "verdict", "pre-labels", "saving", "F1"]
    print_table(["version", "", *headers, ""], rows)


def _bar(share: float | None) -> str:
    return "#" * round(BAR_WIDTH * (share or 0))
