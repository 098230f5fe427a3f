"""`status` and `annotators`: seeing a campaign, and overruling it."""

from collections.abc import Sequence
from dataclasses import astuple
from typing import TYPE_CHECKING

import typer

from terraloop.commands.context import open_campaign, open_loop
from terraloop.commands.models import print_versions
from terraloop.commands.output import JsonFlag, print_json, print_table
from terraloop.decisions import DECISIONS

if TYPE_CHECKING:
    from sync.roster import AnnotatorStatus
    from sync.status import Status

annotators = typer.Typer(invoke_without_command=True)

VERSIONS_SHOWN = 8


def status(context: typer.Context, as_json: JsonFlag = False) -> None:
    """Show the tiles, the team, the learning curve, and what needs attention."""
    from sync import status

    campaign = open_campaign(context)
    with campaign.session() as session:
        found = status.status(session, campaign)
    (print_json if as_json else print_status)(found)


def agreement(context: typer.Context, as_json: JsonFlag = False) -> None:
    """Show each person's agreement with the controls, the others and themselves, by pile."""
    from sync.agreement import agreements

    found = agreements(open_loop(context))
    if as_json:
        print_json(found)
        return
    for question, each in found.items():
        rows = (
            [
                p.annotator,
                p.pile,
                p.answers,
                *(a.kappa for a in (p.with_controls, p.with_others, p.with_self)),
            ]
            for p in each.people
        )
        print_table(
            [question, "pile", "answers", "with controls", "with others", "with self"], rows
        )
        alpha = "not known yet" if each.alpha is None else f"{each.alpha:.3f}"
        print(f"Each is a kappa. Krippendorff's alpha is {alpha}.\n")


def leaderboard(context: typer.Context, as_json: JsonFlag = False) -> None:
    """Rank the crowd by their points."""
    from sync.chips import teaching

    with open_campaign(context).session() as session:
        points = {person.email: person.points for person in teaching.leaderboard(session)}
    if as_json:
        print_json(points)
    else:
        print_table(["annotator", "points"], points.items())


@annotators.callback()
def list_annotators(context: typer.Context, as_json: JsonFlag = False) -> None:
    """List the team with their scores, or decide about one of them."""
    if context.invoked_subcommand is None:
        from sync import roster

        with open_campaign(context).session() as session:
            (print_json if as_json else _print_annotators)(roster.annotators(session))


def _add_decision(name: str, summary: str) -> None:
    @annotators.command(name, help=summary)
    def decide(context: typer.Context, email: str) -> None:
        from terraloop.admin import Admin

        done = Admin(open_loop(context)).decide(email, name)
        print(f"{done} Their queue follows in a moment, or when the campaign is next up.")


for _name, _decision in DECISIONS.items():
    _add_decision(_name, _decision.summary)


def print_status(status: "Status") -> None:
    if status.projects:
        print_table(["project", "title", "state", "tasks"], map(astuple, status.projects))
        print()
    columns = [c for c in status.tiles["work"] if any(n[c] for n in status.tiles.values())] or [
        "all"
    ]
    rows = [(role, *(counts[c] for c in columns)) for role, counts in status.tiles.items()]
    print_table(["tiles", *columns], rows)
    if status.answers:
        counts = (f"{n} {outcome.replace('_', ' ')}" for outcome, n in status.answers.items())
        print(f"\nAnswers: {', '.join(counts)}")
    if team := [p for p in status.annotators if p.answers or p.state != "not enrolled"]:
        print()
        _print_annotators(team)
    print()
    spread = status.versions[::-1][:: 1 + (len(status.versions) - 1) // VERSIONS_SHOWN or 1]
    print_versions([version for version in status.versions if version.live or version in spread])
    if status.outlook:
        print(status.outlook)
    if status.ended:
        print(f"\nThe campaign has ended: {status.ended}. Raise that setting to go on.")
    for note in status.notes:
        print(f"\n{note}")


def _print_annotators(team: Sequence["AnnotatorStatus"]) -> None:
    from quality_plugins.scoring import GoldScore

    rows, has_masks = [], any(isinstance(person.score, GoldScore) for person in team)
    for person in team:
        scores: Sequence[object] = [None] * (4 if has_masks else 2)
        if isinstance(score := person.score, GoldScore):
            interval = f"{score.iou:.2f} ({score.iou_low:.2f}-{score.iou_high:.2f})"
            scores = [score.tiles, interval, f"{score.k:.2f}", score.tier]
        elif score:
            interval = f"{score.accuracy:.2f} ({score.accuracy_low:.2f}-{score.accuracy_high:.2f})"
            scores = [score.tiles, interval, *scores[2:]]
        rows.append([person.email, person.state, person.answers, *scores])
    measures = ["IoU (95%)", "K", "tier"] if has_masks else ["score (95%)"]
    print_table(["annotator", "state", "answers", "gold", *measures], rows)
    if has_masks:
        print("Judge by IoU. K and its tier are lenient where little has changed.")
    for person in team:
        for sign in person.warning_signs:
            print(f"Warning sign, {person.email}: {sign.evidence}")
