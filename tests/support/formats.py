"""A small campaign of each format, and a list of all that it held when it was made.

`python -m tests.support.formats` makes the pair for the newest format. Those of released formats
are never made again.
"""

import hashlib
import json
import shutil
import tempfile
from pathlib import Path

import numpy as np
from sqlalchemy import select

from campaign.activity import Topic, note
from campaign.database import FORMATS
from campaign.folder import Secrets
from campaign.schema import Base
from sync import team
from tests.support.bench import CANNOT_TELL, Bench
from tests.support.rasters import chips

FOLDER = Path(__file__).parents[1] / "campaign" / "formats"
CONTENTS = "contents.json"
PEOPLE = {"ann@example.com": None, "bo@example.com": "careful", "cy@example.com": None}


def contents(campaign):
    """Every row of every table, as Python is given it, with a digest in place of each array."""

    def plain(value):
        if isinstance(value, np.ndarray):
            return f"{value.dtype}{value.shape}{plain(value.tobytes())}"
        return hashlib.sha256(value).hexdigest()[:16] if isinstance(value, bytes) else str(value)

    with campaign.session() as session:
        tables = {
            name: list(map(dict, session.execute(select(t).order_by(*t.primary_key)).mappings()))
            for name, t in Base.metadata.tables.items()
        }
    return json.loads(json.dumps(tables, default=plain))


def unpack(name, folder):
    """Gives what the campaign should hold."""
    shutil.unpack_archive(FOLDER / f"{name}.zip", folder)
    return json.loads((folder / CONTENTS).read_text())


def make(scratch):
    folder = scratch / "campaign"
    files = chips(folder / "imagery", 24, side=32)
    quality = {"overlap": 2, "audit_share": 0.3}
    bench = Bench(
        scratch, gold=True, validation=0.1, files=files, quality=quality, queues={"depth": 3}
    )
    ann, bo, cy = PEOPLE
    bench.join(*PEOPLE)
    team.decide(bench.loop, cy, expert=True)

    edited, deleted, skipped = bench.queue(ann)
    first = [bench.draw(task, ann, bench.truth(task)) for task in (edited, deleted)]
    bench.channel.submit(skipped, ann, [], skipped=True)
    bench.channel.submit(bench.queue(bo)[0], bo, CANNOT_TELL)
    bench.sync()
    bench.draw(edited, ann, np.tri(32, dtype=np.uint8), editing=first[0])
    bench.channel.delete(deleted, first[1])
    bench.sync()
    bench.work(PEOPLE, rounds=3)
    bench.learn()

    campaign = bench.loop.campaign
    with campaign.session() as session:
        note(session, Topic.ACTION, "admin", "Made an expert of Cy 🌍")
    (folder / CONTENTS).write_text(json.dumps(contents(campaign)))
    campaign.close()
    keys = dict.fromkeys(Secrets.model_fields, "not a secret")
    keys["campaign_id"] = campaign.secrets.campaign_id
    shutil.rmtree(campaign.private)
    campaign.private.mkdir()
    (campaign.private / "secrets.json").write_text(json.dumps(keys))
    return shutil.make_archive(FOLDER / FORMATS[-1], "zip", folder)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        print(make(Path(scratch)))
