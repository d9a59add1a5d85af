"""What the page shows of a project: each picture's takes and state."""

import re
from pathlib import Path
from typing import Any

from storyloom.errors import warnings_to
from storyloom.planning.shot import PictureId
from storyloom.project import manifest
from storyloom.project.project import Project
from storyloom.project.take import Take
from storyloom.studio.looks import LOOKS
from storyloom.studio.workspace import Workspace


def pictures(workspace: Workspace) -> dict[str, Any]:
    with warnings_to(lambda _: None):
        text, project = workspace.text, workspace.view()
        story = project.story if project else text.source and workspace.request().story
    if not story:
        return {"pictures": {}, "casts": {}, "unplaced": []}
    ids = [*text.drawn_ids, "cover"]
    casts = {key: scene.cast for key, scene in zip(ids, story.resolved_scenes, strict=False)}
    if not project:
        return {"pictures": {}, "casts": casts, "unplaced": []}
    names = {
        w: f"portrait:{w}" if isinstance(w, str) else f"scene:{ids[w]}" for w in project.picture_ids
    }
    return {
        "pictures": {name: _picture(project, which) for which, name in names.items()},
        "casts": casts,
        "unplaced": [slot.id or slot.prompt for slot in project.spare.values() if slot.unplaced],
        "takesInstructions": bool(project.manifest.model.defaults.max_references),
    }


def version(workspace: Workspace) -> str:
    """It changes whenever `pictures` may have, and is quick to work out."""
    folder, text, in_use = workspace.folder, workspace.text, workspace.in_use
    files = (folder / manifest.NAME, folder / "frames", folder / LOOKS)
    takes = sum(len(in_use.state(own).takes) for own in in_use.picture_ids) if in_use else 0
    return repr((text.revision, workspace.unrecorded, takes, [_changed_at(file) for file in files]))


def _changed_at(file: Path) -> int:
    return file.stat().st_mtime_ns if file.exists() else 0


def _picture(project: Project, which: PictureId) -> dict[str, Any]:
    state, key = project.state(which), project.key(which)
    return {
        "status": state.status,
        "changes": [
            re.sub(r" from .*| \(was .*", "", own.replace("the seed", "the look or seed"))
            for own in state.changes
        ],
        "locked": state.locked,
        "isLost": state.lost is not None,
        "shown": state.shown and state.shown.number,
        "takes": [
            {
                "number": t.number,
                "kind": _kind(t),
                "url": f"takes/{key}/{t.number}?v={t.digests.picture[:8]}",
            }
            for t in state.takes
        ],
    }


def _kind(take: Take) -> str:
    if take.enlargement:
        return "enlarged"
    return "mended" if take.parent is not None else "yours" if take.is_own else ""
