"""Simulated annotators who submit, edit and skip, and keep their own record of what they sent."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field

import httpx
import numpy as np

from campaign.errors import CampaignError
from terraloop.demo.colleagues import result_for

EDITS, SKIPS = 0.15, 0.1


@dataclass
class Sent:
    """A submission that Label Studio acknowledged, as it was last edited."""

    author: str
    task: dict
    result: list
    skipped: bool
    edits: int = 0
    at: float = field(default_factory=time.monotonic)


class Crowd:
    def __init__(self, loop, truth, accounts, seed):
        self.loop, self.truth, self.accounts = loop, truth, accounts
        self.sent, self.dry, self.errors, self.waits = {}, [], [], []
        self._rng = np.random.default_rng(seed)

    @contextmanager
    def at_work(self, pace):
        """Each takes from half to one and a half times `pace` seconds over a task."""
        stop, rngs = threading.Event(), self._rng.spawn(len(self.accounts))
        with ThreadPoolExecutor(len(self.accounts)) as pool:
            people = [
                pool.submit(self._work, account, rng, pace, stop)
                for account, rng in zip(self.accounts, rngs, strict=True)
            ]
            try:
                yield
            finally:
                stop.set()
        for person in people:
            person.result()

    def _work(self, account, rng, pace, stop):
        own = []
        stop.wait(pace * rng.random())
        while not stop.is_set():
            try:
                task = self._timed(account.next_task)
                if task is None:
                    self.dry.append(account.email)
                    stop.wait(0.5)
                    continue
                result, skipped = self._drawn(task, rng), bool(rng.random() < SKIPS)
                stop.wait(seconds := pace * rng.uniform(0.5, 1.5))
                fields = {"was_cancelled": skipped, "lead_time": seconds}
                number = self._timed(account.submit, task["id"], result, **fields)
                self.sent[number] = Sent(account.email, task, result, skipped)
                own += [number] * (not skipped)
                if own and rng.random() < EDITS:
                    self._edit(account, own[rng.integers(len(own))], rng)
            except (httpx.HTTPError, CampaignError) as error:
                self.errors.append(error)
                stop.wait(0.5)

    def _edit(self, account, number, rng):
        """Again until it is acknowledged, so that it is known which version should stand."""
        sent = self.sent[number]
        result = self._drawn(sent.task, rng)
        result = [item | {"id": f"{item['id']}-{sent.edits}"} for item in result]
        sent.result, sent.edits = result, sent.edits + 1
        for _ in range(240):
            try:
                account.http.patch(
                    f"/api/annotations/{number}/", json={"result": result}
                ).raise_for_status()
            except httpx.HTTPError as error:
                self.errors.append(error)
                time.sleep(0.5)
            else:
                return
        raise AssertionError("Label Studio never took the edit")

    def _drawn(self, task, rng):
        return result_for(self.loop, task, self.truth, "careful", rng)

    def _timed(self, call, *arguments, **options):
        began = time.monotonic()
        reply = call(*arguments, **options)
        self.waits.append(time.monotonic() - began)
        return reply
