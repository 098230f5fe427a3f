"""What an admin can ask for that takes too long for a request, and how each is done."""

import shutil
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, TypeAdapter

from imagery.features import write_features
from ml_backend.progress import Progress
from sync import adding, area, results
from sync.addition import Addition, Sampling
from sync.formats import Format
from sync.loop import Loop
from sync.triage import report
from terraloop.console import containment, uploads

Figures = dict[str, Any]


class _Errand(BaseModel, frozen=True):
    """Each has `run`, which gives its figures and leaves any download in `out`."""

    project: int | None = None


class Add(_Errand, frozen=True):
    name: Literal["add"] = "add"
    upload: str
    count: int = Field(default=1000, ge=1, le=10**6)
    experts: bool = False

    def run(self, loop: Loop, out: Path, progress: Progress) -> Figures:
        with uploads.kept(loop.campaign, self.upload) as folder:
            containment.check(folder)
            as_site = "photos" in loop.kind.inputs
            files = {each.name: uploads.chosen(each, as_site=as_site) for each in folder.iterdir()}
            sources = [files[name] for name in uploads.IMAGERY if name in files]
            sampling = Sampling(
                files.get("map"), self.count, None, files.get("points"), self.experts
            )
            masks = files.get("gold"), files.get("labels"), files.get("aoi")
            added = adding.add(loop, Addition(sources, *masks, sampling=sampling), progress)
        if added.get("scenes") == 0:
            shutil.rmtree(folder)  # Masks are stored, and these scenes were in already.
        return {name: n for name, n in added.items() if name != "shifts"}


class Export(_Errand, frozen=True):
    name: Literal["export"] = "export"
    form: Format
    least_area: float = Field(default=0, ge=0, allow_inf_nan=False)

    def run(self, loop: Loop, out: Path, progress: Progress) -> Figures:
        folder = out / f"{self.form}-{loop.campaign.folder.name}"
        figures = results.write(loop, folder, self.form, (), self.least_area, progress)
        first, *others = (path for path in folder.rglob("[!.]*") if path.is_file())
        if others or first.suffix == ".json":
            shutil.make_archive(str(folder), "zip", folder)
        else:
            first.rename(out / first.name)
        shutil.rmtree(folder)
        return {name: n for name, n in figures.items() if not isinstance(n, Path)}


class ListTriage(_Errand, frozen=True):
    name: Literal["triage"] = "triage"

    def run(self, loop: Loop, out: Path, progress: Progress) -> Figures:
        write_features(out / "triage.csv", rows := report.listed(loop))
        return {"rows": len(rows)}


class DrawSample(_Errand, frozen=True):
    name: Literal["area"] = "area"
    points: int = Field(ge=1, le=100_000)

    def run(self, loop: Loop, out: Path, progress: Progress) -> Figures:
        area.draw(loop, self.points, progress=progress)
        return {"points": self.points}


Errand = Add | Export | ListTriage | DrawSample
ERRAND: TypeAdapter[Errand] = TypeAdapter(Annotated[Errand, Field(discriminator="name")])
