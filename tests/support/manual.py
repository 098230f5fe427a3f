"""The manual's pages, read as Markdown."""

import re
import shlex
from functools import cache
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
PAGES = {path.stem: path for path in sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])}
# The command itself, or the Compose service whose entry point it is.
CALL = re.compile(r"\s*(?:\w+=\S+ +)*(?:terraloop|docker compose run --rm backend) +(.+)")


@cache
def tokens(path):
    return MarkdownIt("commonmark").enable("table").parse(path.read_text("utf-8"))


def blocks(path, language):
    return [each.content for each in tokens(path) if each.type == "fence" and each.info == language]


def spans(path, *types):
    return [span for each in tokens(path) for span in each.children or () if span.type in types]


def anchors(path):
    """As GitHub makes them."""
    found = tokens(path)
    titles = (found[n + 1].content for n, each in enumerate(found) if each.type == "heading_open")
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def calls(block):
    """The arguments of each `terraloop` command in a shell block."""
    lines = map(CALL.fullmatch, block.replace("\\\n", "").splitlines())
    return [shlex.split(line[1], comments=True) for line in lines if line]
