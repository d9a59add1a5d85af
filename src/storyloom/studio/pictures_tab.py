"""The tab where the story is drawn, and each scene's takes are chosen."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import gradio as gr
from PIL import Image

from storyloom.planning.shot import PictureId
from storyloom.project.project import Project
from storyloom.studio import work
from storyloom.studio.bar import QUIETLY, STREAMING, Bar, Updates, as_html
from storyloom.studio.desk import Desk
from storyloom.studio.jobs import Job, Report
from storyloom.studio.writing_tab import WritingTab

GALLERY: dict[str, Any] = {
    "interactive": False,
    "columns": 4,
    "fit_columns": False,
    "show_label": False,
    "buttons": [],
    "format": "png",
}


class PicturesTab:
    def __init__(self, desk: Desk, bar: Bar, writing: WritingTab, scratch: Path) -> None:
        self._desk, self._bar, self._writing = desk, bar, writing
        Image.new("RGB", (64, 64), "#d9d4cc").save(blank := scratch / "blank.png")
        self._blank, self._keys = blank, gr.State([])
        draw = gr.Button("Draw", variant="primary")
        self._all = gr.Gallery(label="Pictures", elem_id="pictures", allow_preview=False, **GALLERY)
        with gr.Row(equal_height=True):
            self._chosen = gr.Dropdown(label="Scene", filterable=False, scale=3)
            retake = gr.Button("Retake")
        self._state = gr.HTML(elem_id="state")
        self._takes = gr.Gallery(label="Takes", elem_id="takes", **GALLERY)
        with gr.Row():
            self._picked = gr.Radio(label="The take to use", scale=3)
            self._locked = gr.Checkbox(label="Locked", info="Keep it, whatever changes.")
        self.inputs = {self._chosen, self._picked, self._locked, writing.manuscript} | bar.inputs
        self.outputs = [self._all, self._keys, self._chosen, self._state, self._takes]
        self.outputs += [self._picked, self._locked, *bar.outputs]
        jobs: dict[Any, Callable[[Updates], Callable[[Job], str]]] = {
            draw.click: lambda _: partial(work.draw, desk),
            retake.click: lambda g: partial(work.retake, desk, g[self._chosen]),
            self._picked.input: lambda g: partial(
                work.pick, desk, g[self._chosen], g[self._picked]
            ),
            self._locked.input: lambda g: partial(
                work.lock, desk, g[self._chosen], g[self._locked]
            ),
        }
        for event, job in jobs.items():
            run = event(partial(self._run, job), self.inputs, self.outputs, **STREAMING)
            run.then(*self.refreshing(), **QUIETLY)
        self._chosen.input(*self.refreshing(), **QUIETLY)
        self._all.select(self._clicked, self._keys, self.outputs, **QUIETLY)

    def refreshing(self) -> tuple[Any, Any, Any]:
        """A function, its inputs and its outputs."""
        return self._refresh, self._chosen, self.outputs

    def _refresh(self, key: str | None) -> Updates:
        report = Report()
        with report.listening():
            if project := self._desk.project():
                shown = self._overview(project) | self._detail(project, key)
                return shown | ({self._bar.message: as_html(report)} if report.warnings else {})
        return {self._state: as_html(report)}

    def resume(self, given: Updates) -> Iterator[Updates]:
        """A page that opens while a job runs shows it, and can cancel it."""
        yield {self._bar.message: gr.skip()}
        for job in self._desk.queue.unfinished[:1]:
            yield from self._bar.follow(given, job, self._watcher())

    def _run(
        self, job: Callable[[Updates], Callable[[Job], str]], given: Updates
    ) -> Iterator[Updates]:
        yield from self._bar.run(
            given, self._writing.once_saved(given, job(given)), self._watcher()
        )

    def _watcher(self) -> Callable[[Any], Updates]:
        """Sends the gallery only when it has changed."""
        sent: Updates = {}

        def show(project: Any) -> Updates:
            nonlocal sent
            if not isinstance(project, Project) or (now := self._overview(project)) == sent:
                return {}
            sent = now
            return now

        return show

    def _clicked(self, keys: list[str], event: gr.SelectData) -> Updates:
        return self._refresh(keys[event.index] if event.index < len(keys) else None)

    def _overview(self, project: Project) -> Updates:
        panels = []
        for which in project.picture_ids:
            state = project.state(which)
            marks = [state.status] * (state.status != "done") + ["locked"] * state.locked
            label = " · ".join([*marks, _name(project, which)])
            panels.append((state.shown.file if state.shown else self._blank, label))
        return {self._all: panels, self._keys: list(map(project.key, project.picture_ids))}

    def _detail(self, project: Project, key: str | None) -> Updates:
        by_key = {project.key(which): which for which in project.picture_ids}
        which = by_key.get(key or "", 0)
        state, names = project.state(which), [(_name(project, w), k) for k, w in by_key.items()]
        said = Report("" if state.shown else "It has no picture yet.")
        if state.changes:
            said.warnings[f"This picture is stale: {'; '.join(state.changes)}."] = None
        takes = [(f"take {take.number}", take.number) for take in state.takes]
        return {
            self._chosen: gr.update(choices=names, value=project.key(which)),
            self._state: as_html(said),
            self._takes: [(take.file, f"take {take.number}") for take in state.takes],
            self._picked: gr.update(choices=takes, value=state.shown and state.shown.number),
            self._locked: state.locked,
        }


def _name(project: Project, which: PictureId) -> str:
    if isinstance(which, str):
        return f"Portrait of {which}"
    return f"{which + 1}. {project.story.scenes[which].prompt[:80]}"
