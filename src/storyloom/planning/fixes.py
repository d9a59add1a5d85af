"""Makes the shot that mends part of a finished picture."""

import math

from storyloom.backends.diffusers.spec import Feature, ModelSpec
from storyloom.backends.diffusers.text.wording import (
    check_control_tokens,
    check_lengths,
    warn_of_misreading,
)
from storyloom.errors import StoryloomError
from storyloom.methods import Method
from storyloom.planning.prompt import Prompt
from storyloom.planning.scenes import story_sampling
from storyloom.planning.shot import PictureId, Shot, hashed_seed
from storyloom.story import Scene, Story
from storyloom.story.noun_phrases import is_english


def fix_shot(
    story: Story,
    which: PictureId,
    typed: str,
    spec: ModelSpec,
    size: tuple[int, int],
    take: int,
    has_mask: bool,
) -> Shot:
    """The shot for take number `take`, of a picture of that size. It has no input pictures yet."""
    if has_mask and Feature.INPAINTING not in spec.features:
        instead = " Leave out --mask, and give an instruction." * bool(spec.defaults.max_references)
        raise StoryloomError(f"storyloom cannot inpaint with {spec.family}.{instead}")
    if not (has_mask or spec.defaults.max_references):
        raise StoryloomError(
            "This model cannot follow an instruction. Give --mask, a picture that is white "
            "where this one should change. On klein or Kontext, no mask is needed."
        )
    scene = story.scenes[which] if isinstance(which, int) else None
    sampling = story_sampling(story, spec.defaults)
    width, height = _drawing_size(size, sampling.width * sampling.height, spec.side_multiple)
    changes: dict[str, object] = {"width": width, "height": height}
    changes["seed"] = hashed_seed(sampling.seed, f"fix {take}")
    if scene and scene.negative is not None:
        changes["negative"] = scene.negative
    sampling = sampling.model_copy(update=changes)
    prompt = _prompt(story, which, typed, is_instruction=bool(spec.defaults.max_references))
    texts = {"--prompt": prompt.text, "the negative prompt": sampling.negative or ""}
    check_lengths(texts, spec)
    check_control_tokens(texts, spec)
    warn_of_misreading(texts, spec)
    spec.check_sampling(sampling)
    return Shot(prompt=prompt, method=Method(), sampling=sampling).at_full_steps


def _prompt(story: Story, which: PictureId, typed: str, is_instruction: bool) -> Prompt:
    """Replaces the story's names. A description also gets the style and those characters' looks."""
    typed, cast = Scene.parse({"prompt": typed}).prompt, story.cast()
    looks = {name: story.characters[name].description for name in cast.names_in(typed)}
    if isinstance(which, int):
        scene = story.resolved_scenes[which]
        looks |= {n: d for n, d in zip(scene.cast, scene.descriptions, strict=True) if n in looks}
    if is_instruction:
        foreign = {name: look for name, look in looks.items() if not is_english(look)}
        return Prompt(identity="", scenes=(cast.without_names(typed, looks, later=foreign),))
    words = cast.resolve_scene(typed, list(looks), looks, {}).words
    return Prompt(identity=f"{story.style} {' and '.join(looks.values())}".strip(), scenes=(words,))


def _drawing_size(size: tuple[int, int], usual_area: int, multiple: int) -> tuple[int, int]:
    """The picture's size, or its shape at the story's usual area if it is far from that area."""
    ratio = usual_area / (size[0] * size[1])
    scale = 1 if 0.5 <= ratio <= 2 else math.sqrt(ratio)
    width, height = (max(1, round(side * scale / multiple)) * multiple for side in size)
    return width, height
