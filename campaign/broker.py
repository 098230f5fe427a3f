"""The Redis server through which the workers of many machines reach each other, if there is one."""

import os
from functools import cache
from importlib.util import find_spec
from typing import TYPE_CHECKING

from huey import RedisExpireHuey
from huey.serializer import SignedJSONSerializer

from campaign.errors import CampaignError
from campaign.folder import Campaign

if TYPE_CHECKING:
    from redis import ConnectionPool

REDIS_URL = "TERRALOOP_REDIS_URL"
# Without one, a server that hangs is waited for for ever. Huey's own reads block for a second.
TIMEOUT_SECONDS = 3
RESULT_SECONDS = 3600


def has_redis() -> bool:
    return bool(os.environ.get(REDIS_URL))


def serializer(campaign: Campaign) -> SignedJSONSerializer:
    """Huey's default is pickle, by which whoever can write to a queue could run any code."""
    return SignedJSONSerializer(campaign.home.secrets.signing_key)


def redis_queue(campaign: Campaign, name: str) -> RedisExpireHuey:
    """Nothing is connected yet. Campaigns that share a server do not share queues."""
    return RedisExpireHuey(
        f"terraloop_{campaign.home.secrets.campaign_id}_{name}",
        connection_pool=_pool(os.environ[REDIS_URL]),
        serializer=serializer(campaign),
        expire_time=RESULT_SECONDS,
    )


def check_redis(campaign: Campaign) -> None:
    if has_redis():
        queue = redis_queue(campaign, "check")
        from redis import RedisError

        try:
            len(queue)
        except RedisError as error:
            raise CampaignError(
                f"Cannot use Redis: {str(error).rstrip('.')}. Start it, or correct {REDIS_URL}."
            ) from error


@cache
def _pool(url: str) -> "ConnectionPool":
    if find_spec("redis") is None:
        raise CampaignError(
            f"{REDIS_URL} is set. Install Terraloop's `servers` extra, or unset it."
        )
    from redis import ConnectionPool

    try:
        return ConnectionPool.from_url(url, socket_timeout=TIMEOUT_SECONDS)  # type: ignore[no-any-return,no-untyped-call]
    except ValueError:
        raise CampaignError(
            f"{REDIS_URL} is not a Redis URL. Write it as redis://:PASSWORD@HOST:6379/0."
        ) from None
