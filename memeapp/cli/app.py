"""`memeapp app`."""

import ipaddress
import os
import secrets
import signal
import sys
from argparse import Namespace

from memeapp.analyzer import Analyzer, pipeline_of
from memeapp.schema.errors import UsageError


def run(options: Namespace) -> int:
    if options.share and options.offline:
        raise UsageError("--share needs the network, which --offline forbids.")
    if options.port is not None and not 0 < options.port < 65536:
        raise UsageError("--port must be between 1 and 65535.")
    exposed = options.share or not _is_loopback(options.host)
    login = _login(options, exposed)
    pipeline = pipeline_of(Analyzer(device=options.device, offline=options.offline))
    pipeline.load()
    from memeapp.server.serving import serve

    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))  # so that the uploads are deleted
    serve(pipeline, options, login, shared=bool(exposed or login or options.public))
    return 0


def _login(options: Namespace, exposed: bool) -> tuple[str, str] | None:
    if options.auth and options.public:
        raise UsageError("Give --auth or --public, not both.")
    given = options.auth if options.auth is not None else os.environ.get("MEMEAPP_AUTH") or None
    if given is not None:
        user, _, password = given.partition(":")
        if not (user and password):
            raise UsageError("Write --auth or MEMEAPP_AUTH as USER:PASSWORD.")
        return user, password
    if not exposed or options.public:
        return None
    password = secrets.token_urlsafe(12)
    print(
        f"Others can reach this app, so it has a login.\nUser: memeapp\nPassword: {password}",
        flush=True,
    )
    return "memeapp", password


def _is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return False
