"""Label Studio's login and sign-up forms, for which it has no API."""

import httpx

from sync.errors import ChannelError

LOGIN = "/user/login/"


def is_accepted(http: httpx.Client, form: str, email: str, password: str) -> bool:
    """Fill a form in as a browser would. If it is accepted, the client is logged in."""
    token = http.get(form).raise_for_status().cookies.get("csrftoken", "")
    fields = {"email": email, "password": password, "csrfmiddlewaretoken": token}
    return http.post(form, data={**fields, "persist_session": "on"}).is_redirect


def is_password_of(studio_url: str, email: str, password: str) -> bool:
    """Asked of Label Studio directly, so that no proxy sees the password."""
    try:
        with httpx.Client(base_url=studio_url, timeout=20, trust_env=False) as http:
            return is_accepted(http, LOGIN, email, password)
    except httpx.HTTPError as error:
        raise ChannelError(
            "Label Studio, which checks your password, does not answer. Try again in a minute."
        ) from error
