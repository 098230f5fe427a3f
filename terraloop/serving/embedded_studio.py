"""Stock Label Studio as a child process, with its outside traffic off."""

from importlib.util import find_spec
from urllib.parse import urlsplit

from campaign.folder import Campaign
from terraloop.errors import UsageError
from terraloop.serving.addresses import Addresses
from terraloop.serving.processes import Service

OWNER = "admin@example.com"


def embedded_studio(campaign: Campaign, addresses: Addresses) -> Service:
    if find_spec("label_studio") is None:
        raise UsageError(
            "Label Studio is not installed. Install Terraloop with its `studio` extra, or set "
            "LABEL_STUDIO_URL and LABEL_STUDIO_API_KEY to use one that is running."
        )
    # Its tips have no switch. A proxy of no known scheme fails them before they open a socket.
    proxies = dict.fromkeys(("http_proxy", "https_proxy", "all_proxy"), "off://off")
    proxies["no_proxy"] = urlsplit(addresses.links.studio_url).hostname or ""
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
        # It would refuse a webhook, or an ML backend, on this machine.
        "ML_BLOCK_LOCAL_IP": "false",
        "SSRF_PROTECTION_ENABLED": "false",
        "LABEL_STUDIO_DEBUG": "false",
        "LABEL_STUDIO_BASE_DATA_DIR": str(campaign.private / "label-studio"),
        "LABEL_STUDIO_HOST": addresses.studio_browser_url,
        # Behind a proxy with TLS, it would refuse every form, as sent from another origin.
        "CSRF_TRUSTED_ORIGINS": f"{public.scheme}://{public.netloc}",
        "SESSION_COOKIE_SECURE": str(int(public.scheme == "https")),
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
