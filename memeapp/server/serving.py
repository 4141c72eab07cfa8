"""Starts the app, and keeps it running."""

import os
import tempfile
import time
import webbrowser
from argparse import Namespace
from pathlib import Path

import gradio as gr
from starlette.middleware import Middleware

from memeapp import pages
from memeapp.media.decoding import MAX_BYTES
from memeapp.pipeline.pipeline import Pipeline
from memeapp.schema.errors import MemeappError
from memeapp.server.gate import Gate
from memeapp.ui.layout import build
from memeapp.ui.uploads import Uploads

MAX_QUEUE = 200
_FONTS = {
    "font": ["system-ui", "Segoe UI", "Roboto", "sans-serif"],
    "font_mono": ["ui-monospace", "monospace"],
}


def serve(
    pipeline: Pipeline, options: Namespace, login: tuple[str, str] | None, shared: bool
) -> None:
    with tempfile.TemporaryDirectory(prefix="memeapp-", ignore_cleanup_errors=True) as folder:
        uploads = Uploads(Path(folder).resolve(), shared)
        os.environ["GRADIO_TEMP_DIR"] = str(uploads.folder)
        app = build(pipeline, uploads).queue(max_size=MAX_QUEUE, api_open=False)
        try:
            _, url, link = app.launch(
                server_name=f"[{options.host}]"
                if ":" in options.host.strip("[]") and "[" not in options.host
                else options.host,
                server_port=options.port,
                share=options.share,
                auth=login,
                theme=gr.themes.Default(primary_hue="indigo", neutral_hue="slate", **_FONTS),  # type: ignore[arg-type]
                css=pages.STYLE,
                footer_links=["api", "settings"],
                max_file_size=MAX_BYTES if shared else None,
                app_kwargs={"middleware": [Middleware(Gate, uploads)]},
                run_history=False,
                enable_monitoring=False,
                ssr_mode=False,
                mcp_server=False,
                quiet=True,
                prevent_thread_lock=True,
            )
        except OSError as error:
            where = f"{options.host}, port {options.port or '7860 and up'}"
            raise MemeappError(
                f"Could not listen on {where}. Is it in use? Try another --port or --host."
            ) from error
        app.share = False  # the tunnel stays; with this on, pages load their scripts from a CDN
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
                if shared:
                    uploads.sweep()
        except KeyboardInterrupt:
            pass
        finally:
            app.close(verbose=False)
