"""Habits that deserve an admin's look, each with its evidence. They need no gold.

A sign is a reason to look, not a verdict. Each is judged against the person's colleagues, because
what is odd in one campaign, such as answering in a second, is normal in another.
"""

import math
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean, median
from typing import Self, TypeAlias

import numpy as np

from quality_plugins.choices.matching import Match, matches
from quality_plugins.choices.votes import Votes
from quality_plugins.masks.independence import digest, is_blank, is_untouched
from quality_plugins.values import NODATA, Mask, as_mask

FEWEST_ANSWERS = 5
SURPRISE = math.log(1000)
NEARLY_ALL = 0.9
ALWAYS = 0.95  # leaves room for a slip of the hand
HASTE = 5  # times faster than is usual
FEWEST_COPIES = 3


@dataclass(frozen=True)
class Habit:
    """What is noted of one answer. `dataclasses.asdict` gives JSON; `Habit(**fields)` reads it."""

    task: str
    annotator: str
    seconds: float | None = None
    skipped: bool = False
    difficulty: float | None = None  # on any scale; higher is harder
    painted: float | None = None  # share of the mask's pixels
    digest: str | None = None
    untouched: bool | None = None  # None where no pre-label was shown
    choice: str | None = None

    @classmethod
    def of_mask(
        cls,
        task: str,
        annotator: str,
        answer: Mask,
        prelabel: Mask | None = None,
        *,
        seconds: float | None = None,
        difficulty: float | None = None,
    ) -> Self:
        answer = as_mask(answer, name=f"the answer of {annotator}")
        seen = int(np.count_nonzero(answer != NODATA))
        shown = prelabel is not None and not is_blank(prelabel)
        return cls(
            task,
            annotator,
            seconds=seconds,
            difficulty=difficulty,
            painted=1 - int(np.count_nonzero(answer == 0)) / seen if seen else None,
            digest=digest(answer),
            untouched=is_untouched(answer, prelabel) if shown else None,
        )


@dataclass(frozen=True)
class Sign:
    name: str
    evidence: str


_Found: TypeAlias = Iterator[tuple[str, Sign]]


def warning_signs(records: Iterable[Habit]) -> Mapping[str, list[Sign]]:
    """Every annotator's signs, mostly none. Of a person's answers to a task, the last counts."""
    habits = list({(habit.task, habit.annotator): habit for habit in records}.values())
    answers = [habit for habit in habits if not habit.skipped]
    signs: dict[str, list[Sign]] = {name: [] for name in sorted({h.annotator for h in habits})}
    for found in (
        _blank(answers),
        _paint_all(answers),
        _blind_choices(answers),
        _speed(answers),
        _untouched(answers),
        _copying(answers),
        _skipping(habits),
    ):
        for annotator, sign in found:
            signs[annotator].append(sign)
    return signs


def _blank(answers: Sequence[Habit]) -> _Found:
    events = [(h.annotator, h.painted == 0) for h in answers if h.painted is not None]
    return _unusual("blank", "masks are blank", events, at_least=ALWAYS)


def _paint_all(answers: Sequence[Habit]) -> _Found:
    events = [(h.annotator, h.painted >= NEARLY_ALL) for h in answers if h.painted is not None]
    return _unusual("paint_all", "masks cover nearly the whole tile", events, at_least=0.5)


def _untouched(answers: Sequence[Habit]) -> _Found:
    events = [(h.annotator, h.untouched) for h in answers if h.untouched is not None]
    return _unusual("untouched", "pre-labels came back untouched", events, at_least=NEARLY_ALL)


def _speed(answers: Sequence[Habit]) -> _Found:
    # Drawing takes longer than looking, so each is compared with its like.
    times: dict[bool, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for h in answers:
        if h.seconds is not None:
            times[bool(h.painted) and not h.untouched][h.annotator].append(h.seconds)
    events = []
    for people in times.values():
        usual = _among_others({name: median(seconds) for name, seconds in people.items()})
        for name, seconds in people.items():
            limit = (usual(name) or 0) / HASTE
            events += [(name, taken < limit) for taken in seconds]
    return _unusual(
        "speed", f"answers took under 1/{HASTE} of the usual time", events, at_least=0.5
    )


def _skipping(habits: Sequence[Habit]) -> _Found:
    rated = [(h, h.difficulty) for h in habits if h.difficulty is not None]
    middle = fmean(difficulty for _, difficulty in rated) if rated else 0
    hard = [(h.annotator, h.skipped) for h, difficulty in rated if difficulty > middle]
    easy = _tally((h.annotator, h.skipped) for h, difficulty in rated if difficulty <= middle)
    for name, sign in _unusual("skips_hard", "harder tasks were skipped", hard, at_least=0.5):
        skipped, total = easy.get(name, (0, 0))
        if 2 * skipped <= total:
            yield name, Sign(sign.name, f"{sign.evidence} Of {total} easier ones, {skipped} were.")


def _copying(answers: Sequence[Habit]) -> _Found:
    drawings = [h for h in answers if h.digest and 0 < (h.painted or 0) < 1 and not h.untouched]
    authors: dict[tuple[str, str | None], list[str]] = defaultdict(list)
    for h in drawings:
        authors[h.task, h.digest].append(h.annotator)
    twins: dict[str, Counter[str]] = defaultdict(Counter)
    for names in map(sorted, authors.values()):
        for name in names if len(names) > 1 else ():
            twins[name][names[1] if name == names[0] else names[0]] += 1
    drawn = Counter(h.annotator for h in drawings)
    for name, partners in twins.items():
        partner = max(sorted(partners), key=partners.__getitem__)
        if partners[partner] >= max(FEWEST_COPIES, drawn[name] / 10):
            evidence = f"{partners[partner]} of {drawn[name]} drawings match those of {partner}"
            yield name, Sign("copying", f"{evidence} pixel for pixel.")


def _blind_choices(answers: Sequence[Habit]) -> _Found:
    if chosen := [(h.task, h.annotator, h.choice) for h in answers if h.choice is not None]:
        tasks, people, choices = zip(*chosen, strict=True)
        names, labels = np.unique(choices, return_inverse=True)
        votes = Votes.of(tasks, people, labels, max(len(names), 2))
        yield from blind_choices(votes, names.tolist()).items()


def blind_choices(votes: Votes, classes: Sequence[str]) -> dict[str, Sign]:
    """Those whose choices take no notice of the task: always the same one, or any at all."""
    found = matches(votes, FEWEST_ANSWERS)
    usual = _among_others({name: match.kappa for name, match in found.items()})
    signs = {
        name: _uniform(match, classes[match.favourite])
        if match.favourite_share >= ALWAYS
        else _random(match, typical=usual(name) or 0)
        for name, match in found.items()
    }
    return {name: sign for name, sign in signs.items() if sign}


def _uniform(match: Match, favourite: str) -> Sign | None:
    share, others = match.favourite_share, match.favourite_among_others
    if share - others < 0.2 or not _surprising(share, others, match.tasks):
        return None
    return Sign(
        "uniform",
        f"{share:.0%} of {match.tasks} choices are {favourite!r}, "
        f"against {others:.0%} of colleagues' on the same tasks.",
    )


def _random(match: Match, typical: float) -> Sign | None:
    """`typical` is a colleague's kappa. Where that is near 0, guessing cannot be told from work."""
    expected = match.chance + typical * (1 - match.chance)
    far_below = typical >= 0.1 and match.kappa < typical / 4
    if not far_below or not _surprising(match.observed, expected, match.tasks):
        return None
    return Sign(
        "random",
        f"{match.observed:.0%} of {match.tasks} choices agree with colleagues', "
        f"where guessing would give {match.chance:.0%}.",
    )


def _unusual(name: str, what: str, events: Iterable[tuple[str, bool]], at_least: float) -> _Found:
    """Those for whom the event is common, and commoner than chance allows beside colleagues."""
    counts = {who: pair for who, pair in _tally(events).items() if pair[1] >= FEWEST_ANSWERS}
    usual = _among_others({who: times / total for who, (times, total) in counts.items()})
    for who, (times, total) in counts.items():
        share, typical = times / total, usual(who)
        if typical is None or share < at_least or share <= typical:
            continue
        if _surprising(share, typical, total):
            evidence = f"{times} of {total} {what}, against {typical:.0%} for a typical colleague."
            yield who, Sign(name, evidence)


def _tally(events: Iterable[tuple[str, bool]]) -> dict[str, tuple[int, int]]:
    """For each person, how often the event happened and how often it could have."""
    counts = Counter(events)
    return {who: (counts[who, True], counts[who, True] + counts[who, False]) for who, _ in counts}


def _among_others(values: Mapping[str, float]) -> Callable[[str], float | None]:
    """A function that gives the median of everyone's value but one person's."""
    ordered = sorted(values.values())

    def without(name: str) -> float | None:
        if len(ordered) < 2:
            return None
        own = bisect_left(ordered, values[name])
        middle = (len(ordered) - 2) // 2, (len(ordered) - 1) // 2
        return fmean(ordered[index + (index >= own)] for index in middle)

    return without


def _surprising(share: float, expected: float, trials: int) -> bool:
    """Chernoff's bound on a binomial tail, with room for a colleague's rate to be a little off."""
    expected = min(max(expected, 0.05), 0.95)
    pairs = (share, expected), (1 - share, 1 - expected)
    return trials * sum(p * math.log(p / q) for p, q in pairs if p > 0) >= SURPRISE
