"""The page, put together from its tabs."""

from pathlib import Path

import gradio as gr

from storyloom.studio.bar import QUIETLY, STREAMING, Bar
from storyloom.studio.desk import Desk
from storyloom.studio.other_tabs import audition_tab, comparison_tab, download_tab
from storyloom.studio.pictures_tab import PicturesTab
from storyloom.studio.writing_tab import IN_ORDER, WritingTab


def page(desk: Desk, scratch: Path) -> gr.Blocks:
    """`scratch` takes the files that are made only to be shown or downloaded."""
    with gr.Blocks(title="storyloom", analytics_enabled=False) as blocks:
        gr.HTML("<h1>storyloom</h1>")
        bar = Bar(desk.queue)
        with gr.Column(elem_classes="unloaded") as tabs:
            with gr.Tab("Write", elem_id="write"):
                writing = WritingTab(desk, bar)
            with gr.Tab("Audition") as tab:
                audition_tab(tab, desk, bar, writing)
            with gr.Tab("Pictures") as tab:
                pictures = PicturesTab(desk, bar, writing, scratch)
                tab.select(*writing.editing(), **IN_ORDER).then(*pictures.refreshing(), **QUIETLY)
            with gr.Tab("Compare"):
                comparison_tab(desk, bar, writing, scratch)
            with gr.Tab("Download") as tab:
                download_tab(tab, desk, bar, writing, scratch)
        loaded = blocks.load(writing.load, None, writing.outputs, **QUIETLY)
        loaded.then(lambda: gr.update(elem_classes=[]), None, tabs, **QUIETLY)
        loaded.then(*writing.checking(), **QUIETLY)
        resumed = loaded.then(pictures.resume, pictures.inputs, pictures.outputs, **STREAMING)
        resumed.then(*pictures.refreshing(), **QUIETLY)
    return blocks
