"""Errors whose message is meant for the user: what happened, and what to do."""


class MemeappError(Exception):
    """The base of every error that memeapp raises on purpose."""


class InputError(MemeappError, ValueError):
    """A picture, caption, table or result file cannot be used."""


class UsageError(MemeappError, ValueError):
    """An option has a value that makes no sense."""


class BundleError(MemeappError):
    """A bundle is missing, damaged, or cannot be fetched."""


class DeviceError(MemeappError):
    """The device that was asked for does not work here."""


class MissingExtraError(MemeappError):
    """An optional package or program is not installed. `also` tells what pip cannot do."""

    def __init__(self, missing: str, extra: str | None, also: str = "") -> None:
        super().__init__(missing, extra, also)  # so that it survives pickling between processes

    def __str__(self) -> str:
        from memeapp.schema.install_hints import extra_hint

        missing, extra, also = self.args
        parts = (f"{missing} is not installed.", also, extra and extra_hint(extra))
        return " ".join(filter(None, parts))
