"""The kinds of campaign. Each is a module with `kind`, and the `DEFAULTS` that `init` writes."""

from importlib import import_module
from pkgutil import iter_modules
from types import ModuleType
from typing import Any

from campaign import facts
from campaign.folder import PROJECT_KIND, Campaign
from campaign.settings import Section, Settings
from label_configs.legend import Legend
from sync.errors import SyncError
from sync.kinds import project
from sync.kinds.kind import Kind

KINDS = sorted({module.name for module in iter_modules(__path__)} - {"kind", "rules", PROJECT_KIND})


def settings_for(name: str, **chosen: Any) -> Settings:
    """Not validated, since that would copy the environment's overrides into the file."""
    values = _module(name).DEFAULTS | chosen
    if legend := values.get("legend"):
        Legend.parse(legend, first="?" * (name == "change"))
    for field, about in Settings.model_fields.items():
        if isinstance(about.default, Section):
            given = _module(name).DEFAULTS.get(field, {}) | chosen.get(field, {})
            values[field] = about.default.model_copy(update=given)
    return Settings.model_construct(kind=name, **values)


def kind_of(campaign: Campaign) -> Kind:
    if campaign.settings.kind == PROJECT_KIND:  # Made by `attach`, and not by `init`.
        return project.project(campaign)
    kind: Kind = _module(campaign.settings.kind).kind(campaign)
    with campaign.session() as session:
        for name, stored in facts.LEGENDS.get(session).items():
            if stored != kind.legends[name]:
                raise SyncError(
                    f"The classes were {', '.join(stored)} when imagery was added, and labels go "
                    "by their order. Put them back in terraloop.toml, or start a new campaign."
                )
    return kind


def _module(name: str) -> ModuleType:
    if name not in KINDS:
        raise SyncError(f"There is no kind {name!r}. Choose from: {', '.join(KINDS)}.")
    return import_module(f"{__name__}.{name}")
