import csv
from pathlib import Path

import pytest

CLEAN = """task,annotator,label
t2,ana,forest
t2,ben,forest
t2,cy,water
t10,ana,water
t10,ben,water
t10,cy,water
"""
HEADER, BODY = CLEAN.split("\n", 1)
MERGED = "task,label,confidence\nt2,forest,0.6667\nt10,water,1.0000\n"
ARGUMENTS = "in.csv", "-o", "out.csv"


def save(text, name="in.csv"):
    Path(name).write_bytes(text.encode())


def written():
    with Path("out.csv").open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def each_line(edit):
    return "".join(edit(line) + "\n" for line in CLEAN.splitlines())


SAVED_AS = {
    "clean": CLEAN,
    "semicolons": "sep=;\n" + CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", " | "),
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "quoted": each_line(lambda line: '"' + line.replace(",", '", "') + '"'),
    "synonyms": "Item ID,WorkerId,Answer\n" + BODY,
    "title": 'Survey of "May, task 3\n\n' + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n\n,,\n"),
    "footer": CLEAN + "\nExported on Monday\n",
    "reordered": each_line(lambda line: ",".join(reversed(line.split(",")))),
    "more columns": "id," + HEADER + ",\n" + BODY.replace("t2", "1,t2").replace("t10", "2,t10"),
    "joined files": CLEAN.replace("t10,ana", f"\ufeff{HEADER}\nt10,ana"),
    "letter case": CLEAN.replace("cy,water", "cy,Water", 1) + "t2,ANA,forest\n",
    "typed": CLEAN.replace("ben,forest", "ben,\uff46orest."),
    "ruled": f"{HEADER}\n---,---,---\n{BODY}",
    "skipped": CLEAN + "t2,di,\n",
    "repeats": CLEAN + "t2,cy,water\n" * 2,
}


@pytest.mark.parametrize("text", SAVED_AS.values(), ids=SAVED_AS)
def test_tables_as_people_save_them_give_one_result(aggregate, text):
    save(text)
    aggregate.report(*ARGUMENTS, "--method", "majority")
    assert Path("out.csv").read_text() == MERGED


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no column for the task or annotator or label"),
        (BODY, "Give it the header task,annotator,label"),
        ("task,label\nt1,water\n", "no column for the annotator among 'task', 'label'"),
        ("task,annotator,label,Label\n", "several columns called 'label'"),
        (HEADER, "holds no answers"),
        (CLEAN + "t3,,water\n", "line 8: the label 'water' has no annotator"),
        (CLEAN + "t3,ana,water,deep\n", "line 8, cannot be read: it has 4 cells"),
        (CLEAN.replace("cy,water", 'cy,"water', 1), "line 4, cannot be read"),
        (HEADER + "".join(f"\nt,a{n},text {n}" for n in range(1001)), "not free text"),
    ],
    ids=lambda value: value[-20:],
)
def test_a_table_that_cannot_be_read_says_why(aggregate, text, cause):
    save(text)
    assert cause in aggregate.error(*ARGUMENTS)
    assert not Path("out.csv").exists()


def test_other_encodings_and_missing_files_are_named(aggregate):
    assert "in.csv does not exist" in aggregate.error(*ARGUMENTS)
    Path("in.csv").write_text(CLEAN, encoding="utf-16")
    assert "CSV UTF-8" in aggregate.error(*ARGUMENTS)


def test_names_are_text_and_doubtful_ones_get_a_note(aggregate):
    save(f"{HEADER}\n007,a,NA\n7,a,None\n8.0,a,1.0\n8,b,1\n9,b,none\n")
    report = aggregate.report(*ARGUMENTS)

    assert [(row["task"], row["label"]) for row in written()] == [
        ("007", "NA"),
        ("7", "None"),
        ("8", "1"),
        ("9", "None"),
    ]
    assert report["notes"] == [
        "'none' was read as 'None'.",
        "'NA' counts as a label. If it means no answer, empty those cells.",
    ]


def test_a_label_used_once_among_many_answers_gets_a_note(aggregate):
    save(CLEAN + BODY.replace("t1", "t3").replace("t2", "t4") * 2 + "t5,ana,watre\n")
    assert "typing errors: 'watre'" in aggregate.screen(*ARGUMENTS)


def test_users_text_is_never_run(aggregate):
    save(f"{HEADER}\n=1+1,[red]a\x1b[2J,@SUM(A1)\n-2,[/b],-1\n")
    screen = aggregate.screen(*ARGUMENTS)

    assert [(row["task"], row["label"]) for row in written()] == [
        ("-2", "-1"),
        ("'=1+1", "'@SUM(A1)"),
    ]
    assert r"[red]a\x1b[2J" in screen
    assert "[/b]" in screen


def test_gold_weighs_people_and_the_report_shows_who_is_not_looking(aggregate):
    truth = {f"t{n}": ("no", "yes")[n % 2] for n in range(60)}
    rows = [f"{task},{name},{label}" for task, label in truth.items() for name in ("ana", "ben")]
    rows += [f"{task},{name},no" for task in truth for name in ("x", "y", "z")]
    save("\n".join([HEADER, *rows]))
    save("task,truth\n" + "".join(f"t{n},{truth[f't{n}']}\n" for n in range(20)), "gold.csv")
    report = aggregate.report(*ARGUMENTS, "--gold", "gold.csv")

    assert {row["task"]: row["label"] for row in written()} == truth
    assert written()[0]["confidence"] == "1.0000"
    assert (report["method"], report["tasks"], report["gold_tasks"]) == ("dawid-skene", 60, 20)
    assert report["alpha"] == pytest.approx(1 - 299 * 90 / (2 * 60 * 240))
    ana, *_, lazy = report["annotators"]
    assert (ana["error_rate"], ana["agreement"]["kappa_with_gold"]) == (0, 1)
    assert (lazy["error_rate"], lazy["agreement"]["kappa_with_gold"]) == (0.5, 0)
    assert [sign["name"] for sign in lazy["warning_signs"]] == ["uniform"]
    assert "warning: z: 100% of 60 choices are 'no'" in aggregate.screen(*ARGUMENTS)


@pytest.mark.parametrize(
    ("gold", "cause"),
    [
        ("2,forest", "no label for any task"),
        ("t2,0\nt10,1", "Spell them the same way"),
        ("t2,forest\nt2,water", "is both 'forest' and 'water'"),
    ],
)
def test_gold_that_does_not_fit_says_why(aggregate, gold, cause):
    save(CLEAN)
    save(f"task,label\n{gold}\n", "gold.csv")
    assert cause in aggregate.error(*ARGUMENTS, "--gold", "gold.csv")


@pytest.mark.parametrize("output", ["in.csv", "new/../in.csv", "gold.csv", "link.csv"])
def test_inputs_are_never_overwritten(aggregate, output):
    save(CLEAN)
    save("task,label\nt2,water\n", "gold.csv")
    Path("link.csv").hardlink_to("in.csv")

    assert "one of the inputs" in aggregate.error("in.csv", "-o", output, "--gold", "gold.csv")
    assert Path("in.csv").read_text() == CLEAN


def test_a_mask_method_is_refused_for_choices(aggregate):
    save(CLEAN)
    assert "credibility, dawid-skene, majority" in aggregate.error(*ARGUMENTS, "--method", "staple")


def test_real_answers_beat_their_majority(aggregate, real_data):
    folder = real_data / "crowd" / "bluebird"
    truth = dict(csv.reader((folder / "truth.csv").read_text().splitlines()))

    def accuracy(*options):
        aggregate.report(folder / "answers.csv", "-o", "out.csv", *options)
        return sum(truth[row["task"]] == row["label"] for row in written()) / len(written())

    assert accuracy() > accuracy("--method", "majority") + 0.1
