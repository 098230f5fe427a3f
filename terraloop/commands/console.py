"""`password`."""

from typing import Annotated

import typer

from terraloop.commands.context import open_home
from terraloop.commands.output import JsonFlag, print_figures


def password(
    context: typer.Context,
    new: Annotated[bool, typer.Option("--new", help="Change it, and log everyone out.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Print the console's address and password."""
    from terraloop.admin import Admin
    from terraloop.console import passwords
    from terraloop.serving.addresses import Addresses

    loop = open_home(context)
    if new:
        passwords.renew(loop.campaign)
        Admin(loop).did("Changed the console's password.")
    url = Addresses.of(loop.campaign).links.browser_url
    print_figures({"console": url, "password": passwords.current(loop.campaign)}, as_json)
