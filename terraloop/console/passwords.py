"""The admin's password, and the tickets that stand in for it."""

from itsdangerous import BadSignature, URLSafeTimedSerializer

from campaign.folder import Campaign, Secrets

TICKET_SECONDS = 120


def current(campaign: Campaign) -> str:
    """Read each time, so that a change needs no restart."""
    return Secrets.read(campaign.private).console_password


def renew(campaign: Campaign) -> None:
    renewed = {"console_password": Secrets().console_password}
    Secrets.read(campaign.private).model_copy(update=renewed).save(campaign.private)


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
