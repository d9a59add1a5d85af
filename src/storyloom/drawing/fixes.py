"""Mends the picture that a scene shows, and keeps the result as a new take."""

from pathlib import Path

from PIL import Image

from storyloom.drawing.runner import LazyRunner
from storyloom.drawing.stories import progress_label
from storyloom.errors import StoryloomError, warn
from storyloom.export.assembly import refresh_sheet
from storyloom.files.masks import open_mask, with_soft_edge
from storyloom.files.pictures import open_picture, pixel_digest
from storyloom.planning.fixes import fix_shot
from storyloom.planning.shot import Inpaint, PictureId, Shot
from storyloom.project.project import Project
from storyloom.project.take import Parent, encode


def draw_fix(
    runner: LazyRunner, project: Project, which: PictureId, prompt: str, mask_file: Path | None
) -> Shot:
    """Makes the scene show the new take, and returns the shot that was drawn."""
    story = project.story
    parent = project.state(which).original
    # A stale fix was locked by this command and not by the user, so it can be fixed further.
    if not (parent and parent.parent and project.state(which).changes):
        project.check_unlocked(which)
    if parent is None:
        raise StoryloomError(f"{story.label(which)} has no picture to fix yet. Draw it first.")
    if parent is not project.state(which).shown:
        warn(f"This mends take {parent.number}, from before it was enlarged. Enlarge it again.")
    original, number = open_picture(parent.file), project.next_take(which)
    shot = fix_shot(story, which, prompt, runner.spec, original.size, number, bool(mask_file))
    size = (shot.sampling.width, shot.sampling.height)
    if size != original.size and not mask_file:
        warn(
            f"The new take will be {size[0]}x{size[1]}, and this one is {original.width}x"
            f"{original.height}. To keep its size and detail, give --mask."
        )
    resized = original.resize(size, Image.Resampling.LANCZOS)
    pictures = {(digest := pixel_digest(resized)): resized}
    if runner.spec.defaults.max_references:
        shot = shot.model_copy(update={"images": (digest,)})
    if mask := mask_file and with_soft_edge(open_mask(mask_file, original.size)):
        pictures[pixel_digest(mask)] = mask
        inpaint = Inpaint(picture=digest, mask=pixel_digest(mask))
        shot = shot.model_copy(update={"inpaint": inpaint})
    project.record_model(runner.model_info)
    project.save()

    [image] = runner.render([(progress_label(story, which), shot)], pictures)
    if mask:  # the VAE changes every pixel a little, so the original's are put back
        image = Image.composite(
            image.resize(original.size, Image.Resampling.LANCZOS), original, mask
        )
    origin = Parent(take=parent.number, picture=pixel_digest(original), recipe=parent.recipe)
    project.add(which, encode(image, runner.recipe(shot).model_copy(update={"parent": origin})))
    project.pick(which, number)
    project.save()
    refresh_sheet(project)
    return shot
