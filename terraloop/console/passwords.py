"""The admin's password, and the tickets that stand in for it."""

import secrets

from itsdangerous import BadSignature, URLSafeTimedSerializer

from campaign.files import write_whole
from campaign.folder import Campaign, Secrets

TICKET_SECONDS = 120


def current(campaign: Campaign) -> str:
    """Read each time, so that a change needs no restart."""
    return _stored(campaign).console_password


def renew(campaign: Campaign) -> None:
    renewed = _stored(campaign).model_copy(update={"console_password": secrets.token_urlsafe(12)})
    write_whole(campaign.private / "secrets.json", renewed.model_dump_json(indent=2).encode())


def cookie_key(campaign: Campaign) -> str:
    return campaign.secrets.signed("cookies")


def stamp(campaign: Campaign) -> str:
    """Kept in each session, which so ends with the password."""
    return campaign.secrets.signed(f"stamp {current(campaign)}")[:16]


def stranger(campaign: Campaign, typed: str) -> str:
    """Stands for an unknown email in the log, since it may be a password in the wrong box."""
    return f"unknown {campaign.secrets.signed(f'stranger {typed}')[:8]}"


def ticket(campaign: Campaign) -> str:
    """Logs the admin in, for a browser that we open ourselves."""
    return _tickets(campaign).dumps("admin")


def is_ticket(campaign: Campaign, given: str) -> bool:
    try:
        return bool(_tickets(campaign).loads(given, max_age=TICKET_SECONDS))
    except BadSignature:
        return False


def _tickets(campaign: Campaign) -> URLSafeTimedSerializer:
    return URLSafeTimedSerializer(campaign.secrets.signed(f"ticket {current(campaign)}"))


def _stored(campaign: Campaign) -> Secrets:
    return Secrets.model_validate_json((campaign.private / "secrets.json").read_bytes())
