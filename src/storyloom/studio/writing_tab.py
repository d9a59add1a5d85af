"""The tab where the story is written."""

from collections.abc import Callable
from functools import partial
from typing import Any

import gradio as gr

from storyloom.builtin import MODEL_FOLDERS
from storyloom.errors import StoryloomError, warn
from storyloom.methods.method import PORTRAITS, method_names
from storyloom.story.settings import DEFAULT_MODEL, KLEIN
from storyloom.studio.bar import QUIETLY, Bar, Updates, as_html
from storyloom.studio.desk import Desk
from storyloom.studio.draft import NOBODY, Draft, Form
from storyloom.studio.jobs import Job, Report
from storyloom.studio.manuscript import Manuscript

_MODELS = {
    "builtin": "Built-in",
    "builtin-stage": "Built-in, with actions",
    DEFAULT_MODEL: "SDXL",
    KLEIN: "FLUX.2 klein 4B (Apache-2.0)",
}
# Edits go in the order made, and none is dropped for following another closely.
IN_ORDER = QUIETLY | {"concurrency_id": "writing", "trigger_mode": "multiple"}
_LATEST = QUIETLY | {"concurrency_id": "checking", "trigger_mode": "always_last"}


class WritingTab:
    def __init__(self, desk: Desk, bar: Bar) -> None:
        self._desk, self._bar, self.manuscript = desk, bar, gr.State()
        self._boxes: dict[str, Any] = {"revision": gr.Number(-1, precision=0, visible=False)}
        changes = self._lay_out()
        self.inputs = {self.manuscript, self._scenes, self._characters, *self._boxes.values()}
        self.outputs = [*self.inputs, self._saved, bar.message, bar.notice]
        texts = [box for box in self._boxes.values() if isinstance(box, gr.Textbox)]
        choices = [self._boxes[key].input for key in ("cast", "model", "method", "draft")]
        edits = [
            gr.on([*(box.blur for box in texts), *choices], *self.editing(), **IN_ORDER),
            gr.on([self._scenes.input, self._characters.input], *self._choosing(), **IN_ORDER),
            *(own.click(*self.editing(change), **IN_ORDER) for own, change in changes.items()),
        ]
        gr.on([box.change for box in texts], *self.checking(), **_LATEST)
        for edit in edits:
            edit.then(*self.checking(), **_LATEST)

    def load(self) -> Updates:
        report = Report()
        with report.listening():
            manuscript = Manuscript(self._desk)
            shown = self._shown(manuscript, report, since=-1) | self._lists(manuscript, choose=True)
            return {self.manuscript: manuscript} | shown
        return {self._bar.message: as_html(report)}

    def editing(self, change: Callable[[Draft], None] | None = None) -> tuple[Any, Any, Any]:
        """A function, its inputs and its outputs."""
        return lambda given: self.edit(given, change), self.inputs, self.outputs

    def checking(self) -> tuple[Any, Any, Any]:
        return self._check, self.inputs, self._reading

    def edit(
        self, given: Updates, change: Callable[[Draft], None] | None = None, said: str = ""
    ) -> Updates:
        report = Report()
        with report.listening():
            manuscript = self._manuscript(given)
            revision = manuscript.revision
            with report.listening():
                manuscript.edit(self._form(given), change)
            shown = self._shown(manuscript, report, since=revision)
            shown[self._bar.message] = as_html(Report("" if report.error else said))
            return shown | self._lists(manuscript, choose=bool(change))
        return {self._bar.message: as_html(report)}

    def save(self, given: Updates) -> None:
        """For work that reads the file, and must not go ahead on an older story."""
        manuscript = self._manuscript(given)
        try:
            manuscript.save()
        except StoryloomError as error:
            raise StoryloomError(f"Not saved yet: {error}") from error

    def once_saved(self, given: Updates, work: Callable[[Job], str]) -> Callable[[Job], str]:
        def saved_work(job: Job) -> str:
            self.save(given)
            return work(job)

        return saved_work

    def _lay_out(self) -> dict[gr.Button, Callable[[Draft], None]]:
        boxes, button = self._boxes, partial(gr.Button, size="md", min_width=120)
        text = partial(gr.Textbox, interactive=True)
        self._saved = gr.HTML(elem_id="saved")
        with gr.Row():
            boxes["title"] = text(label="Title")
            boxes["style"] = text(label="Style", placeholder="a watercolour illustration of")
        with gr.Row():
            with gr.Column():
                self._characters = gr.Radio(label="Characters", elem_id="characters")
                with gr.Row():
                    changes: dict[gr.Button, Callable[[Draft], None]] = {
                        button("Add a character"): Draft.add_character,
                        button("Remove the character"): Draft.remove_character,
                    }
            with gr.Column():
                boxes["name"] = text(label="Name", elem_id="name")
                boxes["description"] = text(
                    label="Description", info="All that must stay the same."
                )
        with gr.Row():
            with gr.Column():
                self._scenes = gr.Radio(label="Scenes", elem_id="scenes")
                with gr.Row():
                    changes |= {
                        button("Add a scene"): Draft.add_scene,
                        button("Remove the scene"): Draft.remove_scene,
                    }
                with gr.Row():
                    changes |= {
                        button("Move up"): partial(Draft.move_scene, by=-1),
                        button("Move down"): partial(Draft.move_scene, by=1),
                    }
            with gr.Column():
                boxes["prompt"] = text(label="Prompt", info="Who does what, and where.", lines=2)
                self._reading = gr.HTML(elem_id="reading")
                boxes["caption"] = text(label="Caption", info="Printed under it.", lines=2)
                boxes["cast"] = gr.CheckboxGroup(label="Cast", info="If the prompt names nobody.")
        with gr.Row():
            boxes["model"] = gr.Dropdown(
                label="Model", info="The built-in ones need no GPU.", filterable=False
            )
            methods = [("The model's default", ""), PORTRAITS, *method_names()]
            boxes["method"] = gr.Dropdown(methods, label="Method", filterable=False)
            boxes["seed"] = text(label="Seed")
            boxes["draft"] = gr.Checkbox(label="Draft", info="Rough and quick, for trying ideas.")
        return changes

    def _choosing(self) -> tuple[Any, Any, Any]:
        def choose(given: Updates) -> Updates:
            def change(draft: Draft) -> None:
                draft.scene = min(given[self._scenes], len(draft.prompts) - 1)
                draft.character = min(given[self._characters], len(draft.names) - 1)

            return self.edit(given, change)

        return choose, self.inputs, self.outputs

    def _check(self, given: Updates) -> str:
        report = Report()
        with report.listening():
            story, index = self._manuscript(given).previewed(self._form(given))
            if not self._desk.has_gpu and story.settings.model not in MODEL_FOLDERS:
                warn("This machine has no GPU. For quick pictures, choose the built-in model.")
            report.status = self._desk.check(story, index)
        return as_html(report)

    def _shown(self, manuscript: Manuscript, report: Report, since: int) -> Updates:
        """Saves, and refills the boxes that have changed since that revision."""
        with report.listening():
            self.save({self.manuscript: manuscript})
        saved = f"Saved in {manuscript.file}" if manuscript.file.exists() else ""
        updates = {
            self._saved: as_html(
                Report("Your last change is not saved." if report.error else saved)
            ),
            self._bar.notice: as_html(report),
            self._boxes["revision"]: manuscript.revision,
        }
        form = manuscript.form()
        models = {form["model"]: form["model"]} | _MODELS
        choices: dict[str, dict[str, Any]] = {
            "cast": {"choices": [*manuscript.draft.names, ("nobody", NOBODY)]},
            "model": {"choices": [(label, name) for name, label in models.items()]},
        }
        return updates | {
            self._boxes[key]: gr.update(value=value, **choices.get(key, {}))
            for key, value in form.items()
            if manuscript.refilled[key] > since
        }

    def _lists(self, manuscript: Manuscript, choose: bool) -> Updates:
        draft = manuscript.draft
        scenes = [f"{n}. {prompt[:80]}" for n, prompt in enumerate(draft.prompts, 1)]
        lists = {
            self._scenes: (scenes, draft.scene),
            self._characters: (draft.names, draft.character),
        }
        return {
            radio: gr.update(choices=[(label, k) for k, label in enumerate(labels)])
            | ({"value": index} if choose else {})
            for radio, (labels, index) in lists.items()
        }

    def _form(self, given: Updates) -> Form:
        return {key: given[box] for key, box in self._boxes.items()}

    def _manuscript(self, given: Updates) -> Manuscript:
        manuscript: Manuscript | None = given[self.manuscript]
        if manuscript is None:
            raise StoryloomError("This page has no story open. Load it again.")
        return manuscript
