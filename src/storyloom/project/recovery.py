"""Saves drawing a scene again when another scene's folder has takes with the same recipe."""

from collections import defaultdict
from itertools import chain

from storyloom.project import manifest as manifests
from storyloom.project.project import Project
from storyloom.project.take import takes_in


def recover_takes(project: Project) -> None:
    """Copies to each undrawn scene any matching takes that are stored under another scene."""
    scenes, shots, manifest = project.scenes, project.shots, project.manifest
    if not (undrawn := [k for k, state in enumerate(scenes) if state.needs_drawing]):
        return
    removed = (takes_in(project.folder / "takes" / slot.key) for slot in manifest.shelf)
    by_inputs = defaultdict(list)
    for take in chain(*(state.takes for state in scenes), *removed):
        if take.recipe and take.recipe.fingerprint == project.fingerprint:
            by_inputs[take.recipe.shot.scene_inputs].append(take)
    shown = {shots[k] for k, state in enumerate(scenes) if state.status == "done"}
    picks = {(s.key, s.picked) for s in manifest.slots + manifest.shelf if s.picked}
    for index in undrawn:
        if shots[index] in shown:
            continue
        copies = {}
        for take in by_inputs.pop(shots[index], ()):
            copies[take.file.parent.name, take.number] = project.next_take(index)
            project.add(index, take.file.read_bytes())
        for original in picks & copies.keys():
            project.pick(index, copies[original])
            manifests.save(project.folder, project.manifest)
            project.write_frame(index)
