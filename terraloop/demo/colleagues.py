"""Simulated annotators who work through their queues in Label Studio."""

import logging
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import httpx
import numpy as np

from campaign import facts
from label_configs.verify import Verify
from sync.loop import Loop
from sync.tiles import assigned
from terraloop.demo.account import Account
from terraloop.simulation.annotators import PROFILES
from terraloop.simulation.truth import true_value

TEAM = {
    "careful-1@simulated.example": "careful",
    "careful-2@simulated.example": "careful",
    "careful-3@simulated.example": "careful",
    "careless@simulated.example": "careless",
    "submit-only@simulated.example": "submit_only",
}
RIGHT_ON_CHIPS = {"careful": 0.95, "careless": 0.75}  # Anyone else always says yes.
EMPTY_QUEUE_SECONDS = 1
HURRY = 5  # They are this much quicker until there is a model, which is what a visitor came for.

log = logging.getLogger(__name__)


@contextmanager
def colleagues_at_work(
    loop: Loop,
    invite_link: str,
    truth: Mapping[str, Path],
    pace: float,
    team: Mapping[str, str] = TEAM,
) -> Iterator[None]:
    """`truth` is each scene's mask, `pace` the seconds a task takes, and `team` their profiles."""
    stop = threading.Event()

    def work(account: Account, profile: str, rng: np.random.Generator) -> None:
        while not stop.is_set():
            try:
                task = account.next_task()
                if task is None:
                    stop.wait(EMPTY_QUEUE_SECONDS)
                    continue
                with loop.campaign.session() as session:
                    hurry = 1 if facts.LIVE_VERSION.get(session) else HURRY
                seconds = pace * rng.uniform(0.5, 1.5)
                result = result_for(loop, task, truth, profile, rng)
                stop.wait(seconds / hurry)
                account.submit(task["id"], result, lead_time=seconds)
            except httpx.HTTPError as error:
                log.warning("%s will try again: %s", account.email, error)
                stop.wait(EMPTY_QUEUE_SECONDS)

    password = demo_password(loop)
    threads = [
        threading.Thread(target=work, args=(Account(invite_link, email, password), profile, rng))
        for (email, profile), rng in zip(team.items(), loop.rng.spawn(len(team)), strict=True)
    ]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        stop.set()
        for thread in threads:
            thread.join()


def demo_password(loop: Loop) -> str:
    """The same at each start, and no clue to the campaign's secrets."""
    return loop.campaign.secrets.signed("demo")[:12]


def result_for(
    loop: Loop,
    task: dict[str, Any],
    truth: Mapping[str, Path],
    profile: str,
    rng: np.random.Generator,
) -> list[dict[str, Any]]:
    """The pre-label is the task's own, as Label Studio serves it."""
    with loop.campaign.session() as session:
        entry = assigned(session, task["data"]["key"])
    assert entry is not None
    question, mask, tile = loop.kind.learned, true_value(loop, entry, truth), entry.tile
    if isinstance(question, Verify):
        is_right = rng.random() < RIGHT_ON_CHIPS.get(profile, 0)
        is_yes = mask.any() == is_right or profile not in RIGHT_ON_CHIPS
        return question.to_result(np.full_like(mask, is_yes))
    prelabel = None
    if task["predictions"]:
        prelabel = question.from_result(task["predictions"][0]["result"], (tile.height, tile.width))
    return question.to_result(PROFILES[profile].draw(mask, prelabel, rng))
