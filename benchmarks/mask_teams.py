"""Simulated people meeting gold and work tiles the way the loop serves them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

from numpy.random import Generator

from quality_plugins.accuracy import Accuracy, confusion, iou
from quality_plugins.masks.protocol import MaskTile
from quality_plugins.qualification import Standing, verdict
from quality_plugins.scoring import score_on_gold
from quality_plugins.values import Counts, Mask
from terraloop.simulation.annotators import PROFILES, SimulatedAnnotator, Tracer

BAD = ("blank", "paint_all", "random", "submit_only")
GOLD_TILES = 50
TASKS_EACH = 150
TASKS_PER_GOLD = {Standing.UNPROVEN: 3, Standing.PROVEN: 10}

# Stand-ins for the network, early and late in a campaign.
MODELS = {
    "weak": Tracer(wobble=3.0, misses=0.4, inventions=0.6, accepts=1, overlooks=0),
    "strong": Tracer(wobble=1.4, misses=0.15, inventions=0.15, accepts=1, overlooks=0),
}


@dataclass(frozen=True)
class GoldAnswer:
    truth: Mask
    prelabel: Mask | None
    answer: Mask


def pick_gold(changed: Sequence[bool], rng: Generator) -> list[int]:
    """Indices of gold tiles, two thirds of them with change where there are enough."""
    order = rng.permutation(len(changed)).tolist()
    with_change = [index for index in order if changed[index]][: GOLD_TILES * 2 // 3]
    without = [index for index in order if not changed[index]][: (len(with_change) + 1) // 2]
    return with_change + without


def gold_answers(
    person: SimulatedAnnotator, gold: Sequence[Mask], model: SimulatedAnnotator, rng: Generator
) -> Iterator[GoldAnswer]:
    """Each gold tile once. About half come with a pre-label, a wrong one more often."""
    for index in rng.permutation(len(gold)):
        truth = gold[index]
        guess = model.draw(truth, None, rng)
        prelabel = guess if rng.random() < (0.7 if iou(guess, truth) < 0.5 else 0.4) else None
        yield GoldAnswer(truth, prelabel, person.draw(truth, prelabel, rng))


def career(answers: Iterator[GoldAnswer], tasks: int) -> tuple[Standing, list[GoldAnswer]]:
    """A person's standing after so many tasks, or when paused, and the gold that they met."""
    standing, met = Standing.UNPROVEN, []
    confusions: list[Counts] = []
    prelabels: list[Counts | None] = []
    while standing != Standing.BELOW_BAR and (tasks := tasks - TASKS_PER_GOLD[standing]) >= 0:
        if (gold := next(answers, None)) is None:
            break
        met.append(gold)
        confusions.append(confusion(gold.answer, gold.truth))
        prelabels.append(None if gold.prelabel is None else confusion(gold.prelabel, gold.truth))
        standing = verdict(confusions, prelabels=prelabels)
    return standing, met


@dataclass(frozen=True)
class Team:
    """Simulated people who have met their gold, and what the loop has learned from it."""

    people: Mapping[str, SimulatedAnnotator]
    paused: set[str]
    skill: dict[str, float]
    gold: list[MaskTile]

    @classmethod
    def hire(
        cls, kinds: Sequence[str], gold: Sequence[Mask], model: SimulatedAnnotator, rng: Generator
    ) -> Self:
        people = {f"{kind}{index}": PROFILES[kind] for index, kind in enumerate(kinds)}
        paused, skill, tiles = set(), {}, {}
        for name, person in people.items():
            standing, met = career(gold_answers(person, gold, model, rng), TASKS_EACH)
            if standing == Standing.BELOW_BAR:
                paused.add(name)
            skill[name] = score_on_gold([confusion(each.answer, each.truth) for each in met]).iou
            for each in met:
                tile = tiles.setdefault(id(each.truth), MaskTile({}, each.truth))
                tile.answers[name] = each.answer
                if each.prelabel is not None:
                    tile.prelabels[name] = each.prelabel
        return cls(people, paused, skill, list(tiles.values()))

    def answer(
        self, truth: Mask, guess: Mask, count: int, rng: Generator, *, pausing: bool = True
    ) -> MaskTile:
        """Answers from people picked at random. Every other one starts from the model's guess."""
        active = [name for name in self.people if not (pausing and name in self.paused)]
        names = rng.permutation(active)[:count].tolist()
        prelabels = dict.fromkeys(names[::2], guess)
        answers = {name: self.people[name].draw(truth, prelabels.get(name), rng) for name in names}
        return MaskTile(answers, prelabels=prelabels)


def split_gold(masks: Sequence[Mask], rng: Generator) -> tuple[list[Mask], list[Mask]]:
    """The gold tiles, and the rest."""
    chosen = pick_gold([mask.any() for mask in masks], rng)
    return [masks[i] for i in chosen], [mask for i, mask in enumerate(masks) if i not in chosen]


def pooled_iou(labels: Iterable[Mask], truths: Sequence[Mask]) -> float:
    return Accuracy.of(sum(map(confusion, labels, truths))).iou
