"""A bundle: a folder of data files, described and checksummed by its manifest."""

import hashlib
import json
import re
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from memeapp.schema.errors import BundleError

FORMAT = 1
MANIFEST = "manifest.json"
_PLAIN_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,99}")


@dataclass(frozen=True)
class Source:
    """A publisher's file, from a Hub repo at a commit or from inside a wheel."""

    file: str
    sha256: str
    size: int
    hub: str | None = None
    revision: str | None = None
    offset: int = 0  # on the Hub, only `size` bytes from here are fetched
    wheel: str | None = None
    keep: bool = False  # the finished bundle needs the file itself


@dataclass(frozen=True)
class Manifest:
    name: str
    version: str
    kind: str  # "stage", or what a method is: "heads" or "paper"
    summary: str
    licence: str
    format: int = FORMAT
    training_data: list[str] = field(default_factory=list)
    limits: list[str] = field(default_factory=list)
    scores: dict[str, float] = field(default_factory=dict)
    settings: dict[str, Any] = field(default_factory=dict)  # labels, thresholds, preprocessing
    requires: dict[str, str] = field(default_factory=dict)  # the bundle versions it was fitted on
    networks: dict[str, list[str]] = field(default_factory=dict)  # each one's builds: cpu, gpu
    sources: dict[str, Source] = field(default_factory=dict)
    files: dict[str, str] = field(default_factory=dict)  # name to SHA-256
    assembled_from: str | None = None  # fingerprint of the shipped bundle, if pulled from that

    @classmethod
    def parse(cls, content: bytes, origin: str) -> "Manifest":
        try:
            fields = json.loads(content)
            if fields["format"] > FORMAT:
                raise BundleError(
                    f"{origin} has bundle format {fields['format']}, and this memeapp reads up to "
                    f"{FORMAT}. Upgrade memeapp."
                )
            sources = {name: Source(**source) for name, source in fields["sources"].items()}
            manifest = cls(**fields | {"sources": sources})
            for name in (manifest.name, *manifest.files, *manifest.networks):
                check_name(name)
        except (ValueError, TypeError, KeyError, AttributeError) as error:
            raise BundleError(f"{origin} has a damaged manifest ({error!r}).") from error
        return manifest

    def to_json(self) -> str:
        return json.dumps(asdict(self), indent=1) + "\n"

    @property
    def fingerprint(self) -> str:
        """Changes whenever the bundle's answers can; a reworded card leaves it alone."""
        files = {name: digest for name, digest in self.files.items() if name != "README.md"}
        sources = [source.sha256 for source in self.sources.values()]
        parts = json.dumps([self.version, files, sources, self.settings], sort_keys=True)
        return hashlib.sha256(parts.encode()).hexdigest()


@dataclass(frozen=True)
class Bundle:
    folder: Path
    manifest: Manifest

    @classmethod
    def open(cls, folder: Path) -> "Bundle":
        try:
            content = (folder / MANIFEST).read_bytes()
        except OSError as error:
            raise BundleError(f"{folder} is not a bundle: it has no {MANIFEST}.") from error
        return cls(folder, Manifest.parse(content, f'Bundle "{folder.name}"'))

    @classmethod
    def seal(cls, folder: Path, manifest: Manifest) -> "Bundle":
        """Checksum what is in the folder, and write its manifest."""
        files = {
            path.name: sha256(path) for path in sorted(folder.iterdir()) if path.name != MANIFEST
        }
        manifest = replace(manifest, files=files)
        (folder / MANIFEST).write_text(manifest.to_json(), encoding="utf-8", newline="\n")
        return cls(folder, manifest)

    @property
    def settings(self) -> dict[str, Any]:
        return self.manifest.settings

    @property
    def size(self) -> int:
        return sum(path.stat().st_size for path in self.folder.iterdir())

    def file(self, name: str) -> Path:
        """The path of one of its files, checked first: damaged weights would answer wrongly."""
        path = self.folder / name
        if not path.is_file() or sha256(path) != self.manifest.files.get(name):
            fault = "does not match its checksum" if path.is_file() else "is missing"
            raise BundleError(
                f'Bundle "{self.manifest.name}" is damaged: {name} {fault}. Run "memeapp bundles '
                f'pull {self.manifest.name}", or install it again from where you got it.'
            )
        return path

    def verify(self) -> None:
        for name in self.manifest.files:
            self.file(name)


def check_name(name: str) -> str:
    if not _PLAIN_NAME.fullmatch(name):
        raise BundleError(
            f"{name!r} cannot name a bundle or a file in one: it could lead out of the bundle's "
            "folder. Use letters, digits, dots, hyphens and underscores."
        )
    return name


def own_version(data: bytes) -> str:
    """A version for a user's own bundle, which tells two fits under one name apart."""
    return f"1.0.0+{hashlib.sha256(data).hexdigest()[:8]}"


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
