"""Finds plug-ins by name. Built-ins register through the same entry points as anyone's."""

from importlib.metadata import entry_points
from typing import TYPE_CHECKING, Final, Literal, overload

from quality_plugins.errors import QualityError

if TYPE_CHECKING:
    from quality_plugins.choices.protocol import ChoiceAggregator
    from quality_plugins.masks.protocol import MaskAggregator

MASKS: Final = "terraloop.mask_aggregators"
CHOICES: Final = "terraloop.choice_aggregators"


def names(group: str) -> list[str]:
    """The installed methods of a group, in alphabetical order."""
    return sorted(entry_points(group=group).names)


@overload
def load(group: Literal["terraloop.mask_aggregators"], name: str) -> "MaskAggregator": ...
@overload
def load(group: Literal["terraloop.choice_aggregators"], name: str) -> "ChoiceAggregator": ...
@overload
def load(group: str, name: str) -> object: ...
def load(group: str, name: str) -> object:
    """A new instance of the method called `name`, with its default settings."""
    installed = entry_points(group=group)
    if name not in installed.names:
        raise QualityError(
            f"there is no method called {name!r}. Choose one of: {', '.join(names(group))}."
        )
    return installed[name].load()()
