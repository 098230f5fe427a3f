"""`aggregate`, which needs no campaign and no server."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from terraloop.commands.output import JsonFlag, console, print_figures, print_json, print_table

if TYPE_CHECKING:
    from terraloop.aggregate.report import Report

SHOWN = 20


def aggregate(
    source: Annotated[
        Path,
        typer.Argument(
            metavar="INPUT",
            help="A task,annotator,label table, a folder of <task>/<annotator>.png, "
            "or a Label Studio export (JSON or JSON-MIN).",
        ),
    ],
    output: Annotated[
        Path, typer.Option("-o", "--output", help="A CSV file for choices, a folder for masks.")
    ],
    method: Annotated[
        str | None,
        typer.Option(
            help="For choices: dawid-skene (default), credibility or majority. "
            "For masks: pooled (default), staple, em or majority. Or an installed plug-in."
        ),
    ] = None,
    gold: Annotated[
        Path | None,
        typer.Option(metavar="TRUTH", help="A task,label table, or a folder of <task>.png."),
    ] = None,
    question: Annotated[
        str | None, typer.Option(help="The control to merge, if an export has several.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Merge several people's answers into labels, and report on the annotators."""
    from terraloop.aggregate import run

    report = run.aggregate(source, output, method, gold, question)
    if as_json:
        print_json(report)
    else:
        _show(report)


def _show(report: "Report") -> None:
    figures = {
        "output": report.output,
        "method": report.method,
        "tasks": report.tasks,
        "gold_tasks": report.gold_tasks,
        "annotators": len(report.annotators),
        "classes": _visible(", ".join(report.classes)),
        "Krippendorff's alpha": report.alpha,
    }
    print_figures(figures, as_json=False)

    people = sorted(report.annotators, key=lambda p: (not p.warning_signs, -p.error_rate))[:SHOWN]
    headers = ["annotator", "answers", "error_rate", *people[0].agreement]
    screen = console()
    screen.print()
    print_table(
        [header.replace("_", " ") for header in headers],
        [(_visible(p.name), p.answers, p.error_rate, *p.agreement.values()) for p in people],
    )
    lines = [f"warning: {p.name}: {sign.evidence}" for p in people for sign in p.warning_signs]
    lines += [f"note: {note}" for note in report.notes]
    if len(report.annotators) > SHOWN:
        lines += [f"These are the {SHOWN} who most need a look. --json lists everyone."]
    if lines:
        screen.print("", *map(_visible, lines), sep="\n", soft_wrap=True)


def _visible(text: str) -> str:
    """Spells out control characters, which a terminal would obey."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)
