"""Starts the app, and keeps it running."""

import os
import tempfile
import time
import webbrowser
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import gradio as gr
from fastapi import FastAPI
from starlette.middleware import Middleware

from memeapp import __version__, pages
from memeapp.media.decoding import MAX_BYTES
from memeapp.opinions.large_model import LargeModel
from memeapp.pipeline.pipeline import Pipeline
from memeapp.schema import install_hints
from memeapp.schema.errors import MemeappError
from memeapp.server.accounts import Accounts
from memeapp.server.api import api_routes
from memeapp.server.description import describe
from memeapp.server.file_guard import FileGuard
from memeapp.server.gate import Gate
from memeapp.server.login import login_routes
from memeapp.server.refusals import explain_errors
from memeapp.ui.events import script
from memeapp.ui.layout import build
from memeapp.ui.site import Site
from memeapp.ui.uploads import Uploads

MAX_QUEUE = 200
_POLL_SECONDS = (0.02, 0.1)  # for new events, and for their progress
_FONTS = {
    "font": ["system-ui", "Segoe UI", "Roboto", "sans-serif"],
    "font_mono": ["ui-monospace", "monospace"],
}


def serve(
    pipeline: Pipeline, options: Namespace, accounts: Accounts, large: LargeModel | None
) -> None:
    with tempfile.TemporaryDirectory(prefix="memeapp-", ignore_cleanup_errors=True) as folder:
        site = Site(pipeline, Uploads(Path(folder).resolve(), accounts.shared), large)
        install_hints.console_only = site.shared
        os.environ["GRADIO_TEMP_DIR"] = str(site.uploads.folder)
        app = build(site).queue(max_size=MAX_QUEUE, api_open=False)
        # Gradio polls its queue a thousand times a second, and each time interrupts the analyses.
        app._queue.sleep_when_free, app._queue.progress_update_sleep_when_free = _POLL_SECONDS
        url, link = _launch(app, site, options, accounts)
        print(
            f"memeapp is running at {url} on {pipeline.device}. Press Ctrl-C to stop.", flush=True
        )
        if options.share and not link:
            print(
                "There is no shared link: the tunnel failed, for the reason above. "
                "The local app works.",
                flush=True,
            )
        if not options.no_browser:
            webbrowser.open(url)
        try:
            while True:
                time.sleep(60)
                if site.shared:
                    site.uploads.sweep()
        except KeyboardInterrupt:
            pass
        finally:
            app.close(verbose=False)


def own_routes(site: Site, accounts: Accounts) -> FastAPI:
    """All that does not pass through Gradio."""
    app = FastAPI(title="memeapp", version=__version__, openapi_url=None)
    explain_errors(app, site)
    app.include_router(api_routes(site))
    describe(app, accounts.has_login)
    app.include_router(login_routes(accounts), include_in_schema=False)
    app.include_router(site.routes, include_in_schema=False)
    return app


def _launch(
    app: gr.Blocks, site: Site, options: Namespace, accounts: Accounts
) -> tuple[str, str | None]:
    """The local address, and the shared link."""
    host = options.host.strip("[]")
    prefix = options.root_path and f"/{options.root_path.strip('/')}".rstrip("/")
    middleware = [
        Middleware(Gate, own_routes(site, accounts), accounts),
        Middleware(FileGuard, site.uploads),
    ]
    try:
        with _past_the_proxy(host if options.share else "*"):
            _, url, link = app.launch(
                server_name=f"[{host}]" if ":" in host else host,
                server_port=options.port,
                share=options.share,
                root_path=prefix,
                theme=gr.themes.Default(primary_hue="indigo", neutral_hue="slate", **_FONTS),  # type: ignore[arg-type]
                css=pages.STYLE,
                head=f"<script>{script('storage')}</script>",
                footer_links=[],
                max_file_size=MAX_BYTES if site.shared else None,
                app_kwargs={"middleware": middleware},
                run_history=False,
                enable_monitoring=False,
                ssr_mode=False,
                mcp_server=False,
                num_workers=0,  # they would serve files past the gate
                quiet=True,
                prevent_thread_lock=True,
            )
    except OSError as error:
        where = f"{options.host}, port {options.port or '7860 and up'}"
        raise MemeappError(
            f"Could not listen on {where}. Is it in use? Try another --port or --host."
        ) from error
    app.share = False  # the tunnel stays; with this on, pages load their scripts from a CDN
    return url, link


@contextmanager
def _past_the_proxy(host: str) -> Iterator[None]:
    """Gradio calls its own server while it starts, and would do so through HTTP_PROXY."""
    before = os.environ.get("no_proxy")
    others = before or os.environ.get("NO_PROXY", "")
    os.environ["no_proxy"] = ",".join(filter(None, (others, "localhost", host)))
    try:
        yield
    finally:
        del os.environ["no_proxy"]
        os.environ.update({} if before is None else {"no_proxy": before})
