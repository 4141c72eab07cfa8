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
    """An optional package or program is not installed."""

    def __init__(self, feature: str, extra: str, also: str = "") -> None:
        super().__init__(
            f'{feature} is not installed. In the memeapp folder, run: pip install ".[{extra}]"{also}'
        )
