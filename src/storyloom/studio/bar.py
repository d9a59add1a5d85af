"""The strip at the top of the page: progress, Cancel, and what went wrong."""

from collections.abc import Callable, Iterator
from concurrent.futures import wait
from html import escape
from typing import Any

import gradio as gr

from storyloom.studio.jobs import Job, Queue, Report

Updates = dict[Any, Any]
"""New values, by component."""

QUIETLY: dict[str, Any] = {"show_progress": "hidden", "api_visibility": "private"}
STREAMING = QUIETLY | {"concurrency_limit": None}  # it is jobs that queue
_REFRESH_SECONDS = 0.2


def as_html(report: Report, share_done: float | None = None) -> str:
    """Messages quote what users typed, so this is the one way for them on to the page."""
    lines = [("status", report.status), ("error", report.error)]
    lines += [("warning", warning) for warning in list(report.warnings)]
    bar = "" if share_done is None else f'<progress value="{share_done:.3f}"></progress>'
    return bar + "".join(f'<p class="{kind}">{escape(text)}</p>' for kind, text in lines if text)


class Bar:
    def __init__(self, queue: Queue) -> None:
        self._queue, self._asked = queue, gr.State([])
        with gr.Row(elem_id="bar"):
            with gr.Column(scale=8, min_width=200):
                self.message = gr.HTML(elem_id="message")
                self.notice = gr.HTML(elem_id="notice")  # apart, so that progress leaves it be
            self._cancel = gr.Button("Cancel", variant="stop", visible=False, min_width=90)
        self._cancel.click(self._cancel_job, self._asked, **STREAMING)
        self.inputs, self.outputs = {self._asked}, [self.message, self._cancel]

    def run(
        self, given: Updates, work: Callable[[Job], str], show: Callable[[Any], Updates]
    ) -> Iterator[Updates]:
        return self.follow(given, self._queue.submit(work), show)

    def follow(self, given: Updates, job: Job, show: Callable[[Any], Updates]) -> Iterator[Updates]:
        """Stream a job's progress, with what `show` makes of its work so far."""
        asked: list[Job] = given[self._asked]
        asked.append(job)
        try:
            while not job.future.done():
                running = {
                    self.message: as_html(asked[0].report, asked[0].share_done),
                    self._cancel: gr.Button(visible=True),
                }
                yield running | show(job.shown())
                wait([job.future], _REFRESH_SECONDS)
        finally:
            asked.remove(job)
        ended = {self.message: as_html(job.report), self._cancel: gr.Button(visible=bool(asked))}
        yield ended | show(job.shown())

    def _cancel_job(self, asked: list[Job]) -> None:
        for job in asked[::-1]:
            job.cancel()
