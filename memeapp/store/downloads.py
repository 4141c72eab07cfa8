"""Downloads a file, or a span of one, and carries on where an earlier try stopped."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from memeapp.schema.errors import MemeappError

_STALLS = 3  # dropped connections in a row that brought nothing new


class DownloadError(MemeappError):
    """One file could not be had."""


class UnreachableError(DownloadError):
    """The server does not answer, so its other files will fail too."""


@dataclass(frozen=True)
class Remote:
    url: str
    offset: int = 0
    size: int | None = None  # without one, up to the file's end
    headers: Mapping[str, str] = field(default_factory=dict)


def download(
    remote: Remote,
    path: Path,
    is_intact: Callable[[Path], bool],
    on_growth: Callable[[int], None] = lambda _: None,
) -> None:
    """Complete `path` and check it. `on_growth` is told how many bytes the file has."""
    # What an earlier call left may be the damaged part, so a resumed file gets a second go.
    for _ in range(2 if size_on_disk(path) else 1):
        _complete(remote, path, on_growth)
        if is_intact(path):
            return
        path.unlink()
    raise DownloadError("it arrived damaged: its checksum is not the listed one")


def size_on_disk(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0


def _complete(remote: Remote, path: Path, on_growth: Callable[[int], None]) -> None:
    stalls = 0
    while remote.size is None or size_on_disk(path) < remote.size:
        before = size_on_disk(path)
        if _append(remote, path, on_growth) and remote.size is None:
            return
        stalls = 0 if size_on_disk(path) > before else stalls + 1
        if stalls == _STALLS:
            raise UnreachableError(f"the connection keeps ending after {before:,} bytes")


def _append(remote: Remote, path: Path, on_growth: Callable[[int], None]) -> bool:
    """One answer's bytes; False if it broke off. `hf_hub_download` cannot fetch part of a file."""
    from huggingface_hub.errors import OfflineModeIsEnabled
    from huggingface_hub.utils import http_stream_backoff, httpx

    start = remote.offset + size_on_disk(path)
    end = None if remote.size is None else remote.offset + remote.size
    span = {"Range": f"bytes={start}-{end - 1 if end else ''}", "Accept-Encoding": "identity"}
    response = None
    try:
        # The Hub's client waits as long as a 429 asks, and backs off after other passing faults.
        with http_stream_backoff(
            "GET", remote.url, headers={**remote.headers, **span}, timeout=60, max_retries=4
        ) as response:
            if response.status_code == 416:  # there is nothing after what we have
                path.touch()
                return True
            if not response.is_success:
                raise DownloadError(
                    f"the server answered {response.status_code} {response.reason_phrase}"
                )
            # A mirror that ignores Range sends the file from its first byte.
            given = re.match(r"bytes (\d+)-", response.headers.get("Content-Range", ""))
            position = int(given[1]) if given else start if response.status_code == 206 else 0
            with path.open("ab") as file:
                for chunk in response.iter_bytes():
                    wanted = slice(max(0, start - position), end and end - position)
                    if file.write(chunk[wanted]):
                        on_growth(file.tell())
                    position += len(chunk)
                    if end and position >= end:
                        break
    except (httpx.HTTPError, OfflineModeIsEnabled) as error:
        if response is None:
            raise UnreachableError(str(error).strip() or type(error).__name__) from error
        return False
    return True
