"""Real Label Studio, started quickly: its hundreds of migrations run once, and are copied."""

import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

from filelock import FileLock

from campaign.folder import Campaign
from campaign.settings import Settings
from terraloop.serving.addresses import Addresses
from terraloop.serving.embedded_studio import embedded_studio
from terraloop.serving.processes import Supervisor

DATABASE = "label_studio.sqlite3"
KEPT = Path(__file__).parents[2] / ".pytest_cache" / f"label-studio-{version('label-studio')}"


def migrate(campaign_folder):
    """Give a campaign's Label Studio, if it has never run, the tables but no accounts."""
    data = Path(campaign_folder, "private", "label-studio")
    if data.parent.exists() and not data.exists():
        data.mkdir()
        shutil.copy(_empty_database(), data)


def stock_service(campaign, addresses, **environment):
    """Label Studio's own command, on loopback and with its outside traffic off."""
    migrate(campaign.folder)
    ours = embedded_studio(campaign, addresses)
    module = ["label_studio.server", *ours.module[1:]]
    return replace(ours, module=module, environment={**ours.environment, **environment})


@contextmanager
def stock_studio(folder, ports, **environment):
    """Gives its addresses. `ports` are for a backend and for it."""
    campaign = Campaign.create(folder, Settings(kind="change"))
    addresses = Addresses.of(campaign, *ports)
    with Supervisor(campaign.private / "logs") as supervisor:
        supervisor.start(service := stock_service(campaign, addresses, **environment))
        supervisor.wait_for(service.name, lambda: addresses.is_listening(addresses.studio_port))
        yield addresses


def _empty_database():
    KEPT.mkdir(parents=True, exist_ok=True)
    with FileLock(KEPT / "lock"):
        if not (KEPT / DATABASE).exists():
            with tempfile.TemporaryDirectory(dir=KEPT) as folder:
                campaign = Campaign.create(Path(folder), Settings(kind="change"))
                environment = embedded_studio(campaign, Addresses.of(campaign)).environment
                # Any command migrates first.
                command = [sys.executable, "-P", "-m", "label_studio.server", "version"]
                subprocess.run(
                    command, env={**os.environ, **environment}, check=True, capture_output=True
                )
                (campaign.private / "label-studio" / DATABASE).rename(KEPT / DATABASE)
    return KEPT / DATABASE
