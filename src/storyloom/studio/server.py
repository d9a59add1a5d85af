"""Serve the page: to this machine alone unless told otherwise, and no file but the project's."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from secrets import compare_digest
from tempfile import TemporaryDirectory

import gradio as gr
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware

from storyloom.errors import StoryloomError
from storyloom.studio.desk import Desk
from storyloom.studio.page import page

_STYLE, _SCRIPT = map(Path(__file__).with_name, ("style.css", "saving.js"))


@contextmanager
def serving(desk: Desk, host: str, port: int | None, password: str | None) -> Iterator[str]:
    """Yields the page's address. Leaving stops it, and whatever is being drawn."""

    def knows_password(_: str, typed: str) -> bool:
        return compare_digest(typed.encode(), (password or "").encode())

    # Without a password, a site that points its own name at 127.0.0.1 must not get in.
    named = Middleware(TrustedHostMiddleware, allowed_hosts=["127.0.0.1", "localhost"])
    with TemporaryDirectory(prefix="storyloom-", ignore_cleanup_errors=True) as scratch:
        # Gradio serves all of its cache, which by default other programs share.
        for name in [name for name in os.environ if name.startswith("GRADIO_")]:
            del os.environ[name]
        os.environ |= {"GRADIO_TEMP_DIR": scratch, "GRADIO_ANALYTICS_ENABLED": "False"}
        gr.set_static_paths([desk.folder / "takes"])  # served where they lie, and not copied
        blocks = page(desk, Path(scratch))
        try:
            _, address, _ = blocks.launch(
                server_name=host,
                server_port=port,
                auth=knows_password if password else None,
                auth_message="Any name will do.",
                app_kwargs={"middleware": [] if password else [named]},
                share=False,
                ssr_mode=False,
                mcp_server=False,
                enable_monitoring=False,
                max_file_size=1,
                prevent_thread_lock=True,
                quiet=True,
                footer_links=[],
                theme=gr.themes.Soft(
                    primary_hue="orange",
                    secondary_hue="orange",
                    neutral_hue="stone",
                    font=["system-ui", "sans-serif"],
                    font_mono=["monospace"],
                ),
                css=_STYLE.read_text("utf-8"),
                head=f"<script>{_SCRIPT.read_text('utf-8')}</script>",
            )
        except OSError as error:
            raise StoryloomError(
                f"Cannot listen on {host}, port {port or '7860 or near it'}. Choose another --port."
            ) from error
        try:
            yield address
        finally:
            desk.queue.cancel()
            blocks.close(verbose=False)  # before the queue, so that the page cannot add to it
            desk.queue.close()
