"""Makes the shot that mends part of a finished picture."""

import math

from PIL.Image import Image

from storyloom.errors import StoryloomError
from storyloom.methods import Method
from storyloom.planning.capabilities import Capabilities
from storyloom.planning.ids import PictureId, SceneId
from storyloom.planning.problems import PlanProblem
from storyloom.planning.prompt import Prompt
from storyloom.planning.sampling import story_sampling
from storyloom.planning.shot import Shot, hashed_seed
from storyloom.planning.strategies.reference_prompts import described, position
from storyloom.story import Scene, Story
from storyloom.story.outfits import in_state

_ENLARGE = (
    "Draw image 1 again at a higher resolution, with finer detail. Keep its composition, "
    "characters, colours and art style exactly as they are. Add nothing and remove nothing."
)


def check_can_fix(model: Capabilities, has_mask: bool) -> None:
    if has_mask and not model.takes_masks:
        sentence = f"storyloom cannot inpaint with {model.family}."
        if model.max_references:
            raise StoryloomError(sentence, PlanProblem.TAKES_NO_MASK)
        raise StoryloomError(sentence)
    if not (has_mask or model.max_references):
        raise StoryloomError(
            "This model cannot follow an instruction, as klein and Kontext can.",
            PlanProblem.NEEDS_MASK,
        )


def fix_shot(
    story: Story,
    which: PictureId,
    typed: str,
    model: Capabilities,
    size: tuple[int, int],
    take: int,
) -> Shot:
    """The shot for take number `take`, of a picture of that size. It has no input pictures yet."""
    usual = story_sampling(story, model)
    width, height = size
    if not model.has_any_shape:
        width, height = _drawing_size(size, usual.width * usual.height, model.side_multiple)
    changes: dict[str, object] = {
        "width": width,
        "height": height,
        "seed": hashed_seed(usual.seed, f"fix {take}"),
    }
    if isinstance(which, SceneId):
        changes |= story.scenes[which.index].model_dump(include={"negative"}, exclude_none=True)
    prompt = _prompt(story, which, typed, is_instruction=bool(model.max_references))
    sampling = usual.model_copy(update=changes)
    return Shot(prompt=prompt, method=Method(), sampling=sampling).at_full_steps


def as_an_edit(shot: Shot, mask: Image | None) -> Shot:
    """Says what to keep, for a model that may take no mask, or may draw afresh unless told."""
    sentence = "Edit image 1 as follows, and keep the rest exactly as it is."
    if mask:
        left, top, right, bottom = mask.getbbox() or (0, 0, *mask.size)
        box = (left / mask.width, top / mask.height, right / mask.width, bottom / mask.height)
        sentence = f"Edit only the part {position(box)} of image 1, and keep the rest as it is."
    identity = f"{shot.prompt.identity} {sentence}".strip()
    return shot.model_copy(update={"prompt": Prompt(identity=identity, scenes=shot.prompt.scenes)})


def enlarging_shot(story: Story, model: Capabilities, size: tuple[int, int], picture: str) -> Shot:
    """Asks a model that follows instructions for the `picture` with that digest, at that size."""
    usual = story_sampling(story, model)
    changes = {"width": size[0], "height": size[1], "seed": hashed_seed(usual.seed, "enlarge")}
    return Shot(
        prompt=Prompt(identity="", scenes=(_ENLARGE,)),
        method=Method(),
        sampling=usual.model_copy(update=changes),
        images=(picture,),
        is_edit=True,
    )


def _prompt(story: Story, which: PictureId, typed: str, is_instruction: bool) -> Prompt:
    """Says what the names in it mean. A description also gets the style."""
    typed = Scene.parse({"prompt": typed}).prompt
    cast = story.cast()
    looks = {name: story.characters[name].description for name in cast.names_in(typed)}
    if isinstance(which, SceneId):
        scene = story.resolved_scenes[which.index]
        for name, description in zip(scene.cast, scene.descriptions, strict=True):
            if name in looks:
                looks[name] = description
    if is_instruction:
        others = story.places | story.things
        states = story.resolved_scenes[which.index].states if isinstance(which, SceneId) else {}
        for name in cast.others_in(typed):
            looks[name] = others[name].description
            if name in states:
                looks[name] = in_state(looks[name], others[name].states[states[name]].description)
        sentences = (described(story, name, look) for name, look in looks.items())
        return Prompt(identity=" ".join(sentences), scenes=(typed,))
    resolved = cast.resolve_scene(typed, list(looks), looks, {})
    return Prompt(identity=resolved.identity(story.style), scenes=(resolved.words,))


def _drawing_size(size: tuple[int, int], usual_area: int, multiple: int) -> tuple[int, int]:
    """The picture's size, or its shape at the story's usual area if it is far from that area."""
    ratio = usual_area / (size[0] * size[1])
    scale = 1 if 0.5 <= ratio <= 2 else math.sqrt(ratio)
    width, height = (max(1, round(side * scale / multiple)) * multiple for side in size)
    return width, height
