"""`memeapp app`."""

import os
import secrets
import signal
import sys
from argparse import Namespace

from memeapp.analyzer import Analyzer, large_model_of, pipeline_of
from memeapp.cli.opinion_arguments import opinion_arguments
from memeapp.opinions.server import is_loopback
from memeapp.schema.errors import UsageError


def run(options: Namespace) -> int:
    if options.share and options.offline:
        raise UsageError("--share needs the network, which --offline forbids.")
    if options.port is not None and not 0 < options.port < 65536:
        raise UsageError("--port must be between 1 and 65535.")
    exposed = options.share or not is_loopback(options.host)
    passwords = _passwords(options, exposed)
    analyzer = Analyzer(
        device=options.device, offline=options.offline, **opinion_arguments(options)
    )
    pipeline = pipeline_of(analyzer)
    pipeline.load()
    from memeapp.server.accounts import Accounts
    from memeapp.server.serving import serve

    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))  # so that the uploads are deleted
    shared = bool(exposed or passwords or options.public)
    serve(
        pipeline,
        options,
        Accounts(passwords, options.owner or (), shared),
        large_model_of(analyzer),
    )
    return 0


def _passwords(options: Namespace, exposed: bool) -> dict[str, str]:
    """By account. Empty where there is no login."""
    if options.auth and options.public:
        raise UsageError("Give --auth or --public, not both.")
    lines = os.environ.get("MEMEAPP_AUTH", "").splitlines()
    passwords: dict[str, str] = {}
    for account in options.auth or filter(str.strip, lines):
        user, _, password = account.partition(":")
        if not ((user := user.strip()) and password):
            raise UsageError("Write --auth or MEMEAPP_AUTH as USER:PASSWORD.")
        if passwords.setdefault(user, password) != password:
            raise UsageError(f'The account "{user}" has two passwords. Give each user a name.')
    if exposed and not (passwords or options.public):
        passwords["memeapp"] = secrets.token_urlsafe(12)
        print("Others can reach this app, so it has a login.")
        print(f"User: memeapp\nPassword: {passwords['memeapp']}", flush=True)
    if unknown := set(options.owner or ()).difference(passwords):
        raise UsageError(f'The owner "{min(unknown)}" has no account. Add it with --auth.')
    return passwords
