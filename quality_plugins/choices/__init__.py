"""Merging several people's answers to a question with a fixed set of classes."""

from typing import Final

DEFAULT: Final = "dawid-skene"
