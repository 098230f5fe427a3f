"""What can be checked of every page without running it."""

import re
import tomllib
from urllib.parse import urlsplit

import pytest
import typer

from campaign.settings import Settings, read_settings
from ml_backend import selection
from quality_plugins import registry
from terraloop import cli
from tests.support.manual import PAGES, anchors, blocks, calls, spans

TERRALOOP = typer.main.get_command(cli.app)
every_page = pytest.mark.parametrize("page", PAGES.values(), ids=PAGES)


def options_of(command):
    """Each option's spellings."""
    named = (each for each in command.params if each.param_type_name == "option")
    return [{*each.opts, *each.secondary_opts} for each in named]


def options_in(text):
    return set(re.findall(r"(?<![\w-])--?[a-zA-Z][a-z-]*", text))


def family(command):
    return [command, *getattr(command, "commands", {}).values()]


@every_page
def test_commands_in_shell_blocks_parse(page):
    for arguments in (each for block in blocks(page, "sh") for each in calls(block)):
        command = TERRALOOP
        while arguments:
            context = command.make_context(command.name, list(arguments))
            if arguments := [*context._protected_args, *context.args]:
                _, command, arguments = command.resolve_command(context, arguments)
                if not arguments:
                    command.make_context(command.name, [])


@every_page
def test_no_command_is_in_a_block_that_goes_unread(page):
    assert not [
        call for name in ("", "bash", "console") for b in blocks(page, name) for call in calls(b)
    ]


@every_page
def test_commands_in_running_text_exist(page):
    for span in spans(page, "code_inline"):
        if named := re.match(r"terraloop (?:-\S+ \S+ )*([a-z]+)( [a-z]+\b(?![./]))?", span.content):
            command = TERRALOOP.commands[named[1]]
            if named[2] and hasattr(command, "commands"):
                command = command.commands[named[2].strip()]
            known = set().union({"--help"}, *options_of(TERRALOOP), *options_of(command))
            assert options_in(span.content) <= known, span.content


def test_the_list_of_commands_has_every_command_and_option_and_no_other():
    usages = {}
    for usage in re.findall(r"(?m)^\| `(.+?)` \|", PAGES["commands"].read_text("utf-8")):
        name = usage.split()[0]
        usages[name] = f"{usages.get(name, '')} {usage}"
    assert usages.keys() == TERRALOOP.commands.keys()
    for name, command in TERRALOOP.commands.items():
        options = [each for member in family(command) for each in options_of(member)]
        listed = options_in(usages[name])
        assert listed <= set().union(*options), name
        assert [each for each in options if not each & {*listed, "--json"}] == [], name
        assert set(getattr(command, "commands", ())) <= set(re.findall(r"\w+", usages[name])), name


@every_page
def test_toml_is_settings_or_entry_points(page, tmp_path):
    for block in blocks(page, "toml"):
        values = tomllib.loads(block)
        if "project" in values:
            groups = values["project"]["entry-points"].keys()
            assert groups <= {registry.MASKS, registry.CHOICES, selection.GROUP}
        else:
            assert values.keys() <= Settings.model_fields.keys()
            path = tmp_path / "terraloop.toml"
            path.write_text('kind = "change"\n' * ("kind" not in values) + block)
            read_settings(path)


@every_page
def test_relative_links_lead_to_a_file_and_a_heading(page):
    broken = []
    for span in spans(page, "link_open", "image"):
        link = urlsplit(span.attrs.get("href") or span.attrs["src"])
        target = page.parent / link.path if link.path else page
        is_there = target.exists() and (not link.fragment or link.fragment in anchors(target))
        if not (link.scheme or is_there):
            broken.append(link.geturl())
    assert broken == []
