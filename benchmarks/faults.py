"""The fault test at length: real Label Studio, simulated annotators, and over 200 faults."""

import argparse
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from sqlalchemy import func, select

from campaign.schema import Version
from tests.support.faults.storm import weather


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument(
        "--rounds", type=int, default=4, help="Each has four kills and two full disks."
    )
    parser.add_argument("--gusts", type=int, default=5, help="Of ten faults on the wire, a round.")
    options = parser.parse_args()
    folder, began = Path(tempfile.mkdtemp(prefix="faults-")), time.monotonic()
    print(f"The logs and the campaign are left in {folder}.", flush=True)
    after = weather(folder, options.seed, ["sync", "training"], 2560, options.rounds, options.gusts)
    sent = after.crowd.sent.values()
    with after.loop.campaign.session() as session:
        versions = session.scalar(select(func.count(Version.id)))
    twins = sum(count - 1 for count in Counter(t["data"]["key"] for t in after.tasks).values())
    answered = Counter(task["data"]["key"] for task in after.tasks if task["annotations"])
    print(
        f"{after.faults.total()} faults in {time.monotonic() - began:.0f} s: {dict(after.faults)}"
    )
    print(f"{len(sent)} submissions, {sum(each.skipped for each in sent)} of them skips.")
    print(
        f"{sum(each.edits for each in sent)} edits, {len(after.labels)} labels, {versions} models."
    )
    print(f"Twin tasks: {twins}. Answered twice: {answered.total() - len(answered)}.")
    print(f"Processes that ended by themselves: {dict(after.crashes)}")
    print(breaches := {name: len(found) for name, found in after.breaches().items()})
    sys.exit(any(breaches.values()))


if __name__ == "__main__":
    main()
