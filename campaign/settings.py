"""`terraloop.toml`. Each field's description is also its comment in a new campaign's file."""

import json
import textwrap
import tomllib
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, PositiveInt, ValidationError
from pydantic_settings import BaseSettings, PydanticBaseSettingsSource, SettingsConfigDict

from campaign.errors import CampaignError

Share = Annotated[float, Field(ge=0, le=1)]
Url = Annotated[str, Field(pattern=r"^(https?://\S+)?$")]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True)


class Imagery(Section):
    tile_size: Literal["auto"] | Annotated[int, Field(ge=64, le=1024)] = "auto"
    """Scenes are cut into tiles of about this many pixels a side when they are added. "auto" is
    256, or less for a lone scene too small to spare tiles for gold."""
    display_bands: tuple[PositiveInt, PositiveInt, PositiveInt] | tuple[()] = ()
    """The three bands, from 1, that show as red, green and blue, for scenes added from now on.
    By default, those that the file names so, or else the first three."""
    align: bool = True
    """Whether the later date of each pair that is added is co-registered to the earlier."""
    gold_share: Share = 0.2
    """At most this share of the tiles becomes gold, which is never trained on."""
    validation_share: Share = 0.1
    """This share of the tiles, up to 64, is set aside at random to judge the model."""
    hosts: tuple[str, ...] = ()
    """The hosts, beside Label Studio, that images may be fetched from for a project or a table,
    such as "tiles.example.org", "*.example.org" or "192.0.2.7:8000"."""


class Queues(Section):
    depth: int = Field(default=10, ge=3, le=100)
    """How many tasks each annotator has waiting, at least. Someone quick gets half a minute's."""
    idle_minutes: float = Field(default=30, gt=0)
    """After this long without an answer, others may take over a person's waiting tiles."""
    poll_seconds: float = Field(default=20, ge=2)
    """How often every queue is synced, in case a webhook was lost."""
    blind_share: Share = 0.15
    """This share of first answers is taken without a pre-label. Further answers always are."""
    prelabel_saving: Share = 0.2
    """Pre-labels are withheld until they save this share of the drawing. 0 always shows them."""


class Quality(Section):
    aggregator: str = "pooled"
    """How masks are merged: "pooled", "majority", "em", "staple", or a plug-in's name."""
    choice_aggregator: str = "dawid-skene"
    """How choices are merged: "dawid-skene", "credibility", "majority", or a plug-in's name."""
    overlap: Literal["auto"] | PositiveInt = "auto"
    """Answers for each tile. "auto" asks another person only while the label is in doubt."""
    max_overlap: PositiveInt = 3
    """The most answers that "auto" asks for, and the most people who may pass on a tile."""
    newcomer_gold: Share = 0.33
    """The share of gold among the tasks of someone who is not yet proven."""
    proven_gold: Share = 0.1
    """The share of gold among the tasks of someone who is."""
    bar: float = Field(default=0.1, gt=0, le=1)
    """Someone is paused once gold shows that they seldom reach this IoU, corrected for chance."""
    k_floor: float = Field(default=0, ge=0, le=100)
    """Someone whose mean K on gold falls to this is paused too. The published floor is 0.35."""
    repeat_share: Share = 0
    """This share of each person's tasks are ones that they have answered before."""
    audit_share: Share = 0.02
    """This share of finished tiles goes to the experts at random."""


class Training(Section):
    network: str = "light"
    """One of "light", "fast", "unet", "unet++", "linknet", "fpn", "deeplabv3", "deeplabv3+" and
    "fusion". Chips always have a classifier."""
    encoder: str = "mobilenetv2_100"
    """The pretrained encoder of any network but "light" and "fast", by its name in timm."""
    retrain_every: PositiveInt = 16
    """The model is retrained once this many labels are new or changed, and sooner at first."""
    minutes: float = Field(default=2, gt=0)
    """How long each retraining takes."""
    steps: NonNegativeInt = 0
    """If not 0, each retraining takes this many steps, however long they take."""
    versions_kept: int = Field(default=20, ge=2)
    """The weights of this many of the newest versions are kept, and of as many to roll back to.
    So are the best, the imported and a few milestones. Those of the others are deleted."""


class Selection(Section):
    strategy: str = "diverse"
    """The order of work: "diverse", "entropy", "least-confidence", "undecided-pixels",
    "committee", "random", or a plug-in's name."""
    minutes: float = Field(default=0.5, gt=0)
    """After each retraining, as much of the pool is scored as fits in this time."""


class Triage(Section):
    enabled: bool = False
    """Whether people first say of each tile, with one key, if its change is relevant."""
    outline: bool = True
    """Whether the relevant tiles go on to be outlined."""
    classifier: Literal["forest", "svm", "cart", "nearest-neighbour"] = "forest"
    """What learns from the verdicts: "forest", "svm", "cart" or "nearest-neighbour"."""
    series: Annotated[str, Field(pattern="^[A-G][1-3]$")] = "C1"
    """The tiles that are asked about first, from "A1" to "G3". C1 is one of each kind of change."""


class Chips(Section):
    metres: float = Field(default=100, gt=0)
    """The width of the chips that are cut from now on. The view beside each is four times that."""
    expert_legend: str | tuple[str, ...] = ()
    """The experts' classes. By default "indonesia-17" beside "indonesia-7", and else the legend."""
    experts: PositiveInt = 3
    """How many experts classify each chip of their sample. Its label needs more than half."""


class Photos(Section):
    down_weight: float = Field(default=0.5, ge=0)
    """What the photo of the ground counts for in a site's shares, where each other counts 1."""
    detector: str = "facebook/detr-resnet-50"
    """The DETR model that finds people, vehicles and the like to mask out, or "" for none."""


class Stopping(Section):
    target_f1: Share = 0
    """If not 0, no more tiles are started once the model has this F1 on validation."""
    labels: NonNegativeInt = 0
    """If not 0, no more tiles are started once people have labelled this many for training."""


class Assist(Section):
    enabled: bool = True
    """Whether a click outlines an object, where the `assist` extra is installed."""
    model: str = "facebook/sam2.1-hiera-tiny"
    """The SAM 2.1 model that does so, by its name on Hugging Face or as a folder."""


class Export(Section):
    folder: str = ""
    """A folder in which to keep the training data current, such as "exports/training"."""


class Server(Section):
    host: str = "127.0.0.1"
    """The address that the servers listen on. For a team, this machine's name on your network."""
    backend_url: Url = ""
    """The backend, as browsers reach it, where that is not http://host:port."""
    webhook_url: Url = ""
    """The backend, as Label Studio reaches it, where that is not backend_url."""
    studio_url: Url = ""
    """Label Studio, as browsers reach it, where that is not how Terraloop does."""


class Settings(BaseSettings):
    """A variable such as TERRALOOP_SERVER__HOST overrides the file."""

    model_config = SettingsConfigDict(
        env_prefix="TERRALOOP_",
        env_nested_delimiter="__",
        frozen=True,
        use_attribute_docstrings=True,
    )

    kind: str
    """What this campaign maps. It cannot be changed."""
    brief: str = "Outline what was built, removed or cleared. Seasons and shadows are not change."
    """What annotators are told to look for."""
    legend: str | tuple[str, ...] = ()
    """The classes, such as ["Water #1f78b4", "Trees"], or a preset's name. For change, the kinds of
    change. The names cannot be changed once imagery is added, but the colours can."""
    imagery: Imagery = Imagery()
    queues: Queues = Queues()
    quality: Quality = Quality()
    training: Training = Training()
    selection: Selection = Selection()
    triage: Triage = Triage()
    chips: Chips = Chips()
    photos: Photos = Photos()
    stopping: Stopping = Stopping()
    assist: Assist = Assist()
    export: Export = Export()
    server: Server = Server()

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        return env_settings, init_settings


def read_settings(path: Path) -> Settings:
    try:
        return Settings(**tomllib.loads(path.read_text("utf-8-sig")))
    except (tomllib.TOMLDecodeError, UnicodeError) as error:
        raise CampaignError(f"{path} is not TOML in UTF-8: {error}. Correct it.") from error
    except ValidationError as error:
        first = error.errors()[0]
        name = ".".join(map(str, first["loc"][:2]))
        cause = "no such setting" if first["type"] == "extra_forbidden" else first["msg"]
        raise CampaignError(f"{path}, {name}: {cause}. Correct it or remove it.") from error


def settings_file(settings: BaseModel) -> str:
    """TOML with every setting explained, and those at their defaults commented out."""
    text = ""
    for name, field in type(settings).model_fields.items():
        value = getattr(settings, name)
        if isinstance(value, Section):
            text += f"[{name}]\n{settings_file(value)}"
        else:
            comment = textwrap.fill(field.description or "", 96)
            prefix = "# " if value == field.default else ""
            spelt = json.dumps(value, ensure_ascii=False)
            text += f"{textwrap.indent(comment, '# ')}\n{prefix}{name} = {spelt}\n\n"
    return text
