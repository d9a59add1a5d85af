"""The tabs for auditions, comparisons and downloads."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import gradio as gr

from storyloom.methods.method import method_names
from storyloom.studio import work
from storyloom.studio.bar import QUIETLY, STREAMING, Bar, Updates, as_html
from storyloom.studio.desk import Desk
from storyloom.studio.jobs import Report
from storyloom.studio.pictures_tab import GALLERY
from storyloom.studio.writing_tab import IN_ORDER, WritingTab

_LOOKS = 8
_EXPORTS = {"PDF book": ".pdf", "CBZ comic": ".cbz", "Web page": ".html"}


def audition_tab(tab: gr.Tab, desk: Desk, bar: Bar, writing: WritingTab) -> None:
    with gr.Row(equal_height=True):
        who = gr.Dropdown(label="Character", filterable=False, scale=3)
        start = gr.Button("Show looks", variant="primary")
    gallery = gr.Gallery(label="Looks", elem_id="looks", **GALLERY)
    kept = gr.Radio(label="The look to keep", info="Show looks again for others.")
    last = gr.State(("", range(1)))

    def cast(given: Updates) -> tuple[list[str], str | None]:
        """The names, and the chosen one: the first, until the list has reached the page."""
        names = given[writing.manuscript].draft.names if given[writing.manuscript] else []
        return names, given[who] if given[who] in names else next(iter(names), None)

    def list_names(given: Updates) -> Any:
        names, name = cast(given)
        return gr.update(choices=names, value=name)

    def audition(given: Updates) -> Iterator[Updates]:
        name, (before, seen) = cast(given)[1] or "", given[last]
        seeds, sent = range(first := seen.stop if name == before else 1, first + _LOOKS), 0

        def show(panels: Any) -> Updates:
            nonlocal sent
            if len(panels or ()) == sent:
                return {}
            sent = len(panels)
            return {
                gallery: panels,
                kept: gr.update(choices=[(f"seed {n}", n) for n in seeds[:sent]]),
                last: (name, seeds[:sent]),
            }

        label = f"The look to keep for {name}"
        yield {gallery: [], kept: gr.update(choices=[], value=None, label=label)}
        job = writing.once_saved(given, partial(work.audition, desk, name, seeds))
        yield from bar.run(given, job, show)

    def keep(given: Updates) -> Updates:
        name, seed = given[last][0], str(given[kept])
        said = f"{name} has the look of seed {seed}. Draw to bring the pictures up to date."
        return writing.edit(given, lambda draft: draft.describe(name, "seed", seed), said)

    tab.select(*writing.editing(), **IN_ORDER).then(
        list_names, {writing.manuscript, who}, who, **QUIETLY
    )
    inputs = {who, last, writing.manuscript} | bar.inputs
    start.click(audition, inputs, [gallery, kept, last, *bar.outputs], **STREAMING)
    kept.input(keep, writing.inputs | {kept, last}, writing.outputs, **IN_ORDER)


def comparison_tab(desk: Desk, bar: Bar, writing: WritingTab, scratch: Path) -> None:
    methods = gr.CheckboxGroup(
        method_names(), value=["plain", "decorstory", "sdec"], label="Methods"
    )
    start = gr.Button("Draw a row for each", variant="primary")
    sheet = gr.Image(label="Comparison", elem_id="sheet", interactive=False, buttons=["download"])

    def compare(given: Updates) -> Iterator[Updates]:
        job = writing.once_saved(given, partial(work.compare, desk, given[methods], scratch))
        yield from bar.run(given, job, lambda file: {sheet: file} if file else {})

    inputs = {methods, writing.manuscript} | bar.inputs
    start.click(compare, inputs, [sheet, *bar.outputs], **STREAMING)


def download_tab(tab: gr.Tab, desk: Desk, bar: Bar, writing: WritingTab, scratch: Path) -> None:
    with gr.Row():
        buttons = {gr.Button(label): ending for label, ending in _EXPORTS.items()}
    file = gr.File(label="Your file", elem_id="file", interactive=False)

    def download(ending: str, given: Updates) -> Updates:
        report, made = Report(), None
        with report.listening():
            writing.save(given)
            made = str(work.exported(desk, ending, scratch))
        return {file: made, bar.message: as_html(report)}

    tab.select(lambda: None, None, file, **QUIETLY)  # the story may have changed since
    for button, ending in buttons.items():
        private = QUIETLY | {"show_progress": "minimal", "concurrency_id": "export"}
        button.click(
            partial(download, ending), {writing.manuscript}, [file, bar.message], **private
        )
