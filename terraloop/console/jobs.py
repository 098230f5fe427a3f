"""Running errands in turn, each in a process of its own, so that the backend stays light."""

import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from time import monotonic

from sqlalchemy import ColumnElement, select, update

from campaign.activity import Job, JobState
from campaign.errors import CampaignError
from campaign.folder import Campaign
from sync.loop import Loop
from terraloop.console.errands import ERRAND, Errand
from terraloop.errors import EXPECTED_ERRORS, one_line
from terraloop.serving.job_queue import wake_sync

UNFINISHED = JobState.WAITING, JobState.RUNNING
KEPT_DOWNLOADS = 8
REPORT_SECONDS = 0.5


class Jobs:
    def __init__(self, home: Campaign) -> None:
        self._home = home
        self._turns = ThreadPoolExecutor(1)
        self._fail("The backend stopped before it was done. Ask for it again.")

    def ask(self, title: str, errand: Errand) -> None:
        job = Job(title=title, request=errand.model_dump(mode="json"), asked_at=datetime.now(UTC))
        with self._home.session() as session:
            session.add(job)
        self._turns.submit(self._watch, job.id)

    def _watch(self, number: int) -> None:
        command = [sys.executable, "-P", "-m", "terraloop.serving.tethered", __name__]
        with subprocess.Popen(
            [*command, str(self._home.folder), str(number)], stdin=subprocess.PIPE
        ) as process:
            status = process.wait()
        problem = f"It stopped with status {status}. See the backend's log, and the free memory."
        self._fail(problem, Job.id == number)

    def _fail(self, problem: str, *which: ColumnElement[bool]) -> None:
        ended = {"state": JobState.FAILED, "problem": problem, "ended_at": datetime.now(UTC)}
        with self._home.session() as session:
            session.execute(update(Job).where(Job.state.in_(UNFINISHED), *which).values(ended))


def folder_of(home: Campaign, number: int) -> Path:
    return home.private / "downloads" / str(number)


def run(home: Campaign, number: int) -> None:
    reported_at, out = monotonic(), folder_of(home, number)

    def record(**values: object) -> None:
        with home.session() as session:
            session.execute(update(Job).filter_by(id=number).values(values))

    def progress(done: float) -> None:
        nonlocal reported_at
        if monotonic() - reported_at > REPORT_SECONDS:
            with suppress(CampaignError):
                record(done=done)
            reported_at = monotonic()

    with home.session() as session:
        errand = ERRAND.validate_python(session.get_one(Job, number).request)
    record(state=JobState.RUNNING)
    try:
        _make_room(home)
        campaign = Campaign(home.project_folder(errand.project)) if errand.project else home
        figures = errand.run(Loop.of(campaign), out, progress)
    except EXPECTED_ERRORS as error:
        shutil.rmtree(out, ignore_errors=True)
        record(state=JobState.FAILED, problem=one_line(error), ended_at=datetime.now(UTC))
        return
    file = next((path.name for path in out.glob("*")), None)
    record(state=JobState.DONE, done=1, figures=figures, file=file, ended_at=datetime.now(UTC))
    wake_sync(campaign)


def _make_room(home: Campaign) -> None:
    """Older downloads go, and whatever a job that was killed has left."""
    with home.session() as session:
        with_files = select(Job).where(Job.file.is_not(None)).order_by(Job.id.desc())
        jobs = session.scalars(with_files).all()
        for job in jobs[KEPT_DOWNLOADS:]:
            job.file = None
    kept = {folder_of(home, job.id) for job in jobs[:KEPT_DOWNLOADS]}
    for folder in set(folder_of(home, 0).parent.glob("*")) - kept:
        shutil.rmtree(folder)


if __name__ == "__main__":
    os.nice(5)
    run(Campaign(Path(sys.argv[1])), int(sys.argv[2]))
