"""Fetching a task's images. Any member can write a task, so its links are not trusted."""

import base64
import hashlib
import re
from collections.abc import Collection, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path
from time import monotonic
from urllib.parse import unquote

import httpx

from campaign.files import write_whole
from imagery.errors import ImageryError
from imagery.pictures import Pictures
from sync.channels.studio import Studio

MOST_BYTES = 128 * 2**20
SECONDS = 30
REDIRECTS = 4
CLOUD_SCHEMES = ("s3", "gs", "azure-blob")
# All that is asked of Label Studio with its token: the routes that serve files.
FILE_ROUTE = re.compile(
    r"/(data/upload/.+|data/local-files/|storage-data/uploaded/|(tasks|projects)/\d+/(resolve|presign)/)"
)


class Images:
    """Each is fetched once, and kept in `folder`, since training and exports read it again."""

    def __init__(self, studio: Studio, project: int, folder: Path, hosts: Collection[str]) -> None:
        self._studio = studio
        self._project = project
        self._folder = folder
        self._hosts = [host.lower().rpartition("://")[2].strip("/ ") for host in hosts]

    def paths(self, links: Sequence[str]) -> list[Path]:
        return [self._folder / hashlib.sha256(link.encode()).hexdigest()[:32] for link in links]

    def open(self, links: Sequence[str]) -> Pictures:
        """Raises ImageryError, or ChannelError where Label Studio cannot be asked at all."""
        paths = self.paths(links)
        missing = [pair for pair in zip(links, paths, strict=True) if not pair[1].exists()]
        others = [_threads().submit(self._fetch, *pair) for pair in missing[1:]]
        try:
            for pair in missing[:1]:
                self._fetch(*pair)
            for other in others:
                other.result()
            return Pictures(paths)
        except ImageryError:
            wait(others)
            for _, path in missing:  # It may be replaced where it came from.
                path.unlink(missing_ok=True)
            raise

    def locate(self, link: str) -> httpx.URL:
        """Where a link's image is. Raises ImageryError if that is not to be called."""
        if not link:
            raise ImageryError("The task has no image address. Add one to its data.")
        studio = self._studio.url
        if link.partition("://")[0] in CLOUD_SCHEMES:
            name = base64.urlsafe_b64encode(link.encode()).decode()
            link = f"/projects/{self._project}/resolve/?fileuri={name}"
        elif link.startswith("upload/"):  # As stored where Label Studio keeps uploads in a bucket.
            link = f"/storage-data/uploaded/?{httpx.QueryParams(filepath=link)}"
        for prefix in (*self._studio.names, httpx.URL(studio).path.rstrip("/")):
            if link.startswith(f"{prefix}/"):
                link = link.removeprefix(prefix)
                break
        try:
            if httpx.URL(link).scheme or link.startswith("//"):
                return self._allowed(httpx.URL(studio).join(link))
            path = link.partition("?")[0].partition("#")[0]
            if ".." in re.split(r"[/\\]", unquote(path)) or not FILE_ROUTE.fullmatch(path):
                raise ImageryError(
                    "The image's address is no file that Label Studio serves. Upload the image, "
                    "or add its folder as a local storage."
                )
            return httpx.URL(studio + link)
        except (httpx.InvalidURL, UnicodeError) as error:
            raise ImageryError("The image's address is not a URL. Correct it.") from error

    def _allowed(self, url: httpx.URL) -> httpx.URL:
        if url.scheme not in ("http", "https"):
            raise ImageryError(f"A {url.scheme}: address is never fetched. Use http or https.")
        host = url.netloc.decode()
        if self._studio.serves(url) or not any(fnmatchcase(host, h) for h in self._hosts):
            raise ImageryError(
                f"Images are not fetched from {host}. If they should be, run "
                f"`terraloop attach {self._project} --allow-host {host}`, "
                "or add it to imagery.hosts."
            )
        return url

    def _fetch(self, link: str, path: Path) -> None:
        if link.startswith("data:"):
            try:
                write_whole(path, base64.b64decode(link.partition(",")[2]))
            except ValueError as error:
                raise ImageryError("The image in the task is not base64. Correct it.") from error
            return
        url, deadline = self.locate(link), monotonic() + SECONDS
        for _ in range(1 + REDIRECTS):
            try:
                with self._studio.download(url, SECONDS) as reply:
                    if not reply.has_redirect_location:
                        write_whole(path, _content(reply, deadline))
                        return
                    url = self.locate(str(url.join(reply.headers["location"])))
            except (httpx.HTTPError, httpx.InvalidURL) as error:
                # Its message may quote a signed address.
                raise ImageryError(
                    f"Cannot fetch the image from {url.host} ({type(error).__name__}). "
                    "Check that it opens in Label Studio."
                ) from error
        raise ImageryError(f"{url.host} keeps redirecting. Give the image's own address.")


def _content(reply: httpx.Response, deadline: float) -> bytes:
    if not reply.is_success:
        raise ImageryError(
            f"{reply.url.host} answered {reply.status_code} for the image. "
            "Check that it opens in Label Studio."
        )
    content = bytearray()
    for chunk in reply.iter_raw():  # Undecoded, since a few compressed bytes can fill the memory.
        content += chunk
        if len(content) > MOST_BYTES or monotonic() > deadline:
            raise ImageryError(
                f"The image is over {MOST_BYTES >> 20} MB, or takes over {SECONDS} s to fetch. "
                "Cut it into tiles."
            )
    return bytes(content)


@cache
def _threads() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(8, "images")
