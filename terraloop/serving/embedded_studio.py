"""Stock Label Studio as a child process, with its outside traffic off."""

import socket
from importlib.util import find_spec
from ipaddress import ip_network
from typing import Any
from urllib.parse import urlsplit

from campaign.folder import Campaign
from terraloop.errors import UsageError
from terraloop.serving.addresses import Addresses
from terraloop.serving.processes import Service

OWNER = "admin@example.com"
PRIVATE = (
    *("0.0.0.0/8", "10.0.0.0/8", "100.64.0.0/10", "127.0.0.0/8", "169.254.0.0/16"),
    *("172.16.0.0/12", "192.168.0.0/16", "::/127", "::ffff:0:0/96", "fc00::/7", "fe80::/10"),
)


def embedded_studio(campaign: Campaign, addresses: Addresses) -> Service:
    if find_spec("label_studio") is None:
        raise UsageError(
            "Label Studio is not installed. Install Terraloop with its `studio` extra, or set "
            "LABEL_STUDIO_URL and LABEL_STUDIO_API_KEY to use one that is running."
        )
    # Its tips have no switch. A proxy of no known scheme fails them before they open a socket.
    proxies = dict.fromkeys(("http_proxy", "https_proxy", "all_proxy"), "off://off")
    proxies["no_proxy"] = backend = urlsplit(addresses.links.studio_url).hostname or ""
    public = urlsplit(addresses.studio_browser_url)
    environment = {
        **proxies,
        **{name.upper(): value for name, value in proxies.items()},
        "COLLECT_ANALYTICS": "false",
        "LATEST_VERSION_CHECK": "false",
        "FEATURE_FLAGS_OFFLINE": "true",
        "SENTRY_DSN": "",
        "FRONTEND_SENTRY_DSN": "",
        "DISABLE_SIGNUP_WITHOUT_LINK": "true",
        # Any member can have it call a URL. Its own list would shut the backend out too.
        "USE_DEFAULT_BANNED_SUBNETS": "false",
        "USER_ADDITIONAL_BANNED_SUBNETS": ",".join(private_networks_but(backend)),
        "LABEL_STUDIO_DEBUG": "false",
        "LABEL_STUDIO_BASE_DATA_DIR": str(campaign.private / "label-studio"),
        "LABEL_STUDIO_HOST": addresses.studio_browser_url,
        # Behind a proxy with TLS, it would refuse every form, as sent from another origin.
        "CSRF_TRUSTED_ORIGINS": f"{public.scheme}://{public.netloc}",
        "SESSION_COOKIE_SECURE": str(int(public.scheme == "https")),
        # One in fifty of its own begins with a $, is not read back, and so logs everyone out.
        "SECRET_KEY": campaign.secrets.signed("label-studio"),
        "LABEL_STUDIO_USERNAME": OWNER,
        "LABEL_STUDIO_PASSWORD": campaign.secrets.studio_password,
        "LABEL_STUDIO_USER_TOKEN": campaign.secrets.studio_token,
    }
    command = [
        "terraloop.serving.studio_main",
        "start",
        "--no-browser",
        "--enable-legacy-api-token",
    ]
    command += ["--internal-host", addresses.host, "--port", str(addresses.studio_port)]
    return Service("label-studio", command, environment)


def private_networks_but(host: str) -> list[str]:
    try:
        allowed = {ip_network(found[4][0]) for found in socket.getaddrinfo(host, None)}
    except socket.gaierror as error:
        raise UsageError(f"{host} has no address here. Correct server.webhook_url.") from error
    networks: list[Any] = list(map(ip_network, PRIVATE))
    for own in allowed:
        for network in [each for each in networks if each.overlaps(own)]:
            networks.remove(network)
            networks += network.address_exclude(own)
    return list(map(str, networks))
