"""Which tiles are worth labelling next. Built-in strategies register as anyone's would."""

from typing import cast

from ml_backend.selection.strategy import Strategy
from quality_plugins import registry

GROUP = "terraloop.strategies"


def strategy_named(name: str) -> Strategy:
    return cast(Strategy, registry.load(GROUP, name))
