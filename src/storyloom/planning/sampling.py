"""Works out the size, seed and steps of a story's pictures, from its settings and the model."""

import math

from storyloom.methods.method import name_on_model
from storyloom.planning.capabilities import Capabilities
from storyloom.planning.shot import Sampling
from storyloom.story import Settings, Story
from storyloom.story.book_layouts import picture_aspect, print_size
from storyloom.story.sizes import PRINT, in_pixels, nearest_size

FAST_SHARE = 0.32
DEFAULT_SEED = 42


def draft_steps(steps: int) -> int:
    """A sixth of the steps, but at least 3. A model distilled to 4 steps keeps them all."""
    return max(3, round(steps / 6)) if steps > 4 else steps


def fast_steps(steps: int) -> int:
    """16 for 50. A model that takes few steps has none to spare."""
    return min(steps, max(10, round(FAST_SHARE * steps)))


def story_sampling(story: Story, model: Capabilities) -> Sampling:
    """The story's settings, with the model's defaults for those that it leaves out."""
    settings = story.settings
    width, height = in_pixels(settings.size, model.size)
    usual_steps = settings.steps or model.steps
    full_steps = fast_steps(usual_steps) if settings.fast else usual_steps
    steps = min(draft_steps(usual_steps), full_steps) if settings.draft else full_steps
    can_be_faster = full_steps < usual_steps or _can_shrink_references(settings, model)
    skips_layers = 0 < model.clip_skip < (settings.clip_skip or 0)
    return Sampling(
        seed=DEFAULT_SEED if settings.seed is None else settings.seed,
        steps=steps,
        draft_of=full_steps if steps < full_steps else None,
        fast=bool(settings.fast) and can_be_faster,
        guidance=model.guidance if settings.guidance is None else settings.guidance,
        width=width,
        height=height,
        negative=settings.negative,
        sampler=settings.sampler,
        freeu=bool(settings.freeu),
        clip_skip=settings.clip_skip if skips_layers else None,
    )


def scene_sampling(story: Story, index: int, usual: Sampling, model: Capabilities) -> Sampling:
    """The story's sampling, with the scene's own seed and negative prompt and its shape."""
    changes = story.scenes[index].model_dump(include={"negative"}, exclude_none=True)
    seed = story.scene_seed(index)
    if seed is not None:
        changes["seed"] = seed
    layout = story.layout_of(index)
    aspect = picture_aspect(layout, story.page) if layout else usual.width / usual.height
    if story.settings.size == PRINT:
        changes["width"], changes["height"] = print_size(layout, story.page, aspect)
    elif layout and model.has_any_shape:
        height = round(math.sqrt(usual.width * usual.height / aspect))
        changes["width"], changes["height"] = round(height * aspect), height
    elif layout:
        changes["width"], changes["height"] = _size_for(aspect, usual)
    return usual.model_copy(update=changes)


def _can_shrink_references(settings: Settings, model: Capabilities) -> bool:
    # Of the models that take references, only klein takes several, and can take them smaller.
    method = name_on_model(settings.method, model.default_method)
    return method == "reference" and model.max_references > 1


def _size_for(aspect: float, usual: Sampling) -> tuple[int, int]:
    """That shape at the story's usual area. A size that already has that shape stays."""
    size = (usual.width, usual.height)
    if abs(usual.width / usual.height / aspect - 1) < 0.03:
        return size
    return nearest_size(aspect, size)
