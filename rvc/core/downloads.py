"""Fetching one file from Hugging Face, with progress, resume and an integrity check."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

import httpx
from filelock import FileLock, Timeout

from rvc.core.events import Progress, Report
from rvc.core.files import patiently
from rvc.i18n import message

_TIMEOUT = httpx.Timeout(120, connect=5)
_ATTEMPTS = 4
_CHUNK_BYTES = 1 << 20


class DownloadFailed(Exception):
    """Holds the bare cause. The caller knows what the file is for, and explains."""

    @classmethod
    def of_strange_answer(cls) -> "DownloadFailed":
        return cls(message("the answer was not one of Hugging Face's"))


@dataclass(frozen=True)
class _Remote:
    size: int | None
    digest: str  # SHA-256 for large files, git's SHA-1 for small ones


def hub_endpoint() -> str:
    return (os.environ.get("HF_ENDPOINT") or "https://huggingface.co").rstrip("/")


def hub_url(repo: str, file: str) -> str:
    """`repo` is a Hugging Face repository, or the address of a folder elsewhere."""
    if repo.startswith("https://"):
        return f"{repo}/{quote(file)}"
    return f"{hub_endpoint()}/{repo}/resolve/main/{quote(file)}"


def download(url: str, target: Path, report: Report) -> None:
    """Leave the whole, verified file at `target`, or a hidden part to resume from."""
    with hub_client() as client:
        remote = _describe(client, url)
        target.parent.mkdir(parents=True, exist_ok=True)
        lock = FileLock(target.with_name(f".{target.name}.lock"))
        while not _acquired(lock):
            report(Progress("Waiting for another download", detail=target.name))
        try:
            if not target.exists():
                _fetch_verified(client, url, remote, target, report)
        finally:
            lock.release()


def remote_size(url: str) -> int:
    with hub_client() as client:
        return _describe(client, url).size or 0


@contextmanager
def hub_client() -> Iterator[httpx.Client]:
    """Every failure of the network inside becomes a DownloadFailed."""
    if os.environ.get("HF_HUB_OFFLINE", "").lower() in ("1", "true", "yes", "on"):
        raise DownloadFailed(message("HF_HUB_OFFLINE is set"))
    try:
        # Without compression, sizes and ranges count the file's own bytes.
        with httpx.Client(timeout=_TIMEOUT, headers={"Accept-Encoding": "identity"}) as client:
            yield client
    except httpx.HTTPStatusError as error:
        raise DownloadFailed(f"HTTP {error.response.status_code}") from error
    except httpx.HTTPError as error:
        raise DownloadFailed(str(error) or type(error).__name__) from error


def _acquired(lock: FileLock) -> bool:
    try:
        lock.acquire(timeout=1)
    except Timeout:
        return False
    return True


def _describe(client: httpx.Client, url: str) -> _Remote:
    response = client.head(url, follow_redirects=True, timeout=httpx.Timeout(30, connect=5))
    # The hub states a large file's digest on its redirect; the storage behind has its own ETag.
    hops = (*response.history, response)
    for hop in hops:
        if "x-linked-etag" in hop.headers and "x-linked-size" in hop.headers:
            return _Remote(int(hop.headers["x-linked-size"]), _bare(hop.headers["x-linked-etag"]))
    response.raise_for_status()
    size = response.headers.get("content-length")
    is_hub = any("x-repo-commit" in hop.headers for hop in hops)  # Other ETags are no digests.
    etag = response.headers.get("etag", "") if is_hub else ""
    return _Remote(int(size) if size else None, _bare(etag))


def _bare(etag: str) -> str:
    return "".join(filter(str.isalnum, etag.removeprefix("W/"))).lower()


def _fetch_verified(
    client: httpx.Client, url: str, remote: _Remote, target: Path, report: Report
) -> None:
    part = target.with_name(f".{target.name}.{remote.digest[:12]}.part")
    part.touch()
    for attempts_left in reversed(range(_ATTEMPTS)):
        try:
            if remote.size is None or part.stat().st_size < remote.size:
                _fetch_rest(client, url, remote, part, target.name, report)
            break
        except httpx.TransportError:
            if not attempts_left:
                raise
    if not _is_intact(part, remote):
        part.unlink()
        raise DownloadFailed(message("the file arrived damaged"))
    patiently(lambda: part.replace(target))


def _fetch_rest(
    client: httpx.Client, url: str, remote: _Remote, part: Path, name: str, report: Report
) -> None:
    have = part.stat().st_size if remote.size else 0
    headers = {"Range": f"bytes={have}-"} if have else {}
    with client.stream("GET", url, headers=headers, follow_redirects=True) as response:
        response.raise_for_status()
        resumed = response.status_code == httpx.codes.PARTIAL_CONTENT
        with part.open("ab" if resumed else "wb") as file:
            reported = 0
            for chunk in response.iter_bytes():
                file.write(chunk)
                if not reported or file.tell() - reported >= _CHUNK_BYTES:
                    reported = file.tell()
                    report(Progress("Downloading", reported, remote.size or 0, name))


def _is_intact(path: Path, remote: _Remote) -> bool:
    size = path.stat().st_size
    if remote.size not in (None, size):
        return False
    if len(remote.digest) == 64:
        digest = hashlib.sha256()
    elif len(remote.digest) == 40:
        digest = hashlib.sha1(b"blob %d\0" % size, usedforsecurity=False)
    else:  # The size is all there is to check
        return True
    with path.open("rb") as file:
        return hashlib.file_digest(file, lambda: digest).hexdigest() == remote.digest
