"""Refuses settings that a model cannot follow, and warns of those that would have no effect."""

from collections.abc import Sequence

from storyloom.backends.diffusers.spec import Feature, ModelSpec
from storyloom.errors import StoryloomError, excerpt, listed, warn
from storyloom.methods import PRESETS, Method
from storyloom.methods.method import SHARING_STEPS
from storyloom.planning.portraits import Portraits
from storyloom.planning.scenes import same_cast_groups
from storyloom.planning.shot import Shot
from storyloom.story import Story
from storyloom.story.noun_phrases import FUNCTION_WORDS, is_outfit_only
from storyloom.story.sizes import in_pixels


def check_supported(story: Story, spec: ModelSpec, method: Method) -> None:
    settings = story.settings
    if method.plugin:
        method.plugin.load()
    if method.pooled != "joint" and Feature.POOLED_VECTOR not in spec.features:
        raise StoryloomError("pooled has no effect on this model, which has no pooled vector.")
    for side in in_pixels(settings.size, spec.defaults.size) if settings.size else ():
        if side % spec.side_multiple:
            message = f"{spec.family} needs sides in multiples of {spec.side_multiple}, not {side}."
            raise StoryloomError(message)
    if step := _unsupported_step(method, spec):
        presets = {name: preset for name, (preset, _) in PRESETS.items()}
        name = next((name for name, preset in presets.items() if preset == method), step)
        able = ", ".join(n for n, preset in presets.items() if not _unsupported_step(preset, spec))
        raise StoryloomError(f"{name} cannot run on {spec.family}. --method can be: {able}.")
    # `reference` uses a character's reference picture as its portrait.
    has_references = not method.reference and any(c.reference for c in story.characters.values())
    if has_references and spec.defaults.max_references:
        raise StoryloomError(f"On {spec.family}, a reference picture needs --method reference.")
    # And it gives a sketch to the model as one more reference picture.
    controls = [scene.control for scene in story.scenes if scene.control]
    has_controls = not all(method.reference and control.kind == "sketch" for control in controls)
    if has_controls and spec.defaults.max_references:
        raise StoryloomError(
            f"A control picture works on models such as SDXL, and not on {spec.family}, unless it "
            "has `kind: sketch` and the method is reference."
        )
    for name, feature, used in (
        ("FreeU", Feature.FREEU, settings.freeu),
        ("A reference picture", Feature.IP_ADAPTER, has_references),
        ("A control picture", Feature.CONTROLNET, has_controls),
    ):
        if used and feature not in spec.features:
            raise StoryloomError(f"{name} works on models such as SDXL, and not on {spec.family}.")


def _unsupported_step(method: Method, spec: ModelSpec) -> str | None:
    if method.reference and not spec.defaults.max_references:
        return "reference"
    if Feature.SHARED_ATTENTION not in spec.features:
        for name in filter(method.uses, SHARING_STEPS):
            return name
    if not method.ipca or Feature.CROSS_ATTENTION in spec.features:
        return None
    if method.ipca.form == "concat":  # in joint attention a row of zeros is not a key of zeros
        return "ipca.form=concat"
    if Feature.KEY_BIAS in spec.features:
        return None
    if Feature.REPEATED_ROWS not in spec.features:
        return "ipca"
    if method.ipca.weight not in range(1, 9):
        return "An ipca.weight that is not a whole number up to 8"
    return None


def warn_of_settings(story: Story, shots: Sequence[Shot], spec: ModelSpec) -> None:
    method, sampling = shots[0].method, shots[0].sampling
    if spec.guidance_kind == "none" and sampling.guidance not in (0, spec.defaults.guidance):
        warn("This model has no guidance, so --guidance has no effect.")
    if method.window > 1 and not (method.npr or method.svr or method.plugin):
        warn("Nothing singles a scene out of its window, so pictures will repeat. Set svr=on.")
    negative = any(shot.sampling.negative for shot in shots)
    if negative and spec.guidance_kind != "negative":
        warn("A negative prompt has no effect on this model, which takes none.")
    elif negative and sampling.guidance <= 1:
        warn(f"A negative prompt has no effect at guidance {sampling.guidance:g}; it needs over 1.")
    schedule = (sampling.sampler or "").rpartition(" ")[2]
    if schedule in ("Karras", "Exponential") and spec.starts_from_pure_noise:
        warn(f"{schedule} samplers waste most steps on this model, and may lose the scene.")
    width, height = spec.defaults.size
    if not 0.5 <= sampling.width * sampling.height / (width * height) <= 2:
        asked = f"{sampling.width}x{sampling.height}"
        warn(f"This model draws best near {width}x{height}; pictures at {asked} may be garbled.")
    sizes = {(shot.sampling.width, shot.sampling.height) for shot in shots}
    if story.settings.size and in_pixels(story.settings.size, (width, height)) not in sizes:
        warn("Each scene has its layout's shape, so --size sets only the number of pixels.")
    if (story.settings.clip_skip or 1) > 1 and not spec.defaults.clip_skip:
        warn(f"--clip-skip has no effect on {spec.family}, which reads none of CLIP's layers.")
    if story.settings.fast and not sampling.fast:
        warn(f"--fast has no effect at {sampling.draft_of or sampling.steps} steps.")
    if story.settings.draft and not shots[0].is_draft:
        warn(f"--draft has no effect at {sampling.steps} steps.")


def warn_of_cast(story: Story, method: Method) -> None:
    cast, resolved = story.cast(), story.resolved_scenes
    for index, scene in enumerate(resolved):
        if near := cast.misspelt(scene.words):
            warn(f"{story.label(index)} has {excerpt(near[0])}. Did you mean {excerpt(near[1])}?")
        elif word := cast.stranger(story.scenes[index].prompt):
            warn(
                f"{story.label(index)} has {excerpt(word)}, who is not one of the characters. "
                "The model gets only that word, so describe them under `characters`."
            )
    for name in (*story.characters, *story.places, *story.things):
        if name in FUNCTION_WORDS:
            warn(
                f"The name {excerpt(name)} is also a common word, which is replaced in every "
                "prompt that has it. Choose another name."
            )
    outfits = (d for scene in story.scenes for d in scene.characters.values() if is_outfit_only(d))
    if not method.reference and (outfit := next(outfits, None)):
        warn(
            f"{excerpt(outfit)} replaces a character's whole description. Say who it is too, as "
            "in 'a red fox in pyjamas'. Only --method reference takes an outfit alone."
        )
    uncast = (k for k, scene in enumerate(story.scenes) if scene.cast is None)
    if empty := [story.label(k) for k in uncast if not resolved[k].cast]:
        warn(
            f"No character is named in {listed(empty, 3)}, so nobody will be drawn there. "
            "Name them or list them under cast. If you meant it, cast nobody: `cast: []`."
        )
    alone = [first for first, *rest in same_cast_groups(story) if not rest and resolved[first].cast]
    if method.leads and alone and story.scenes[1:]:
        warn(
            f"No other scene has the cast of {listed(map(story.label, alone), 3)}, so this method "
            "shares nothing with it. --method anchor works across casts."
        )


def warn_of_pictures(portraits: Portraits, spec: ModelSpec) -> None:
    """Warns of portraits, pictures and regions that the method or the model cannot use."""
    story, method = portraits.story, portraits.method
    characters, others = story.characters, story.places | story.things
    named = {name for scene in story.resolved_scenes for name in scene.others}
    if unnamed := [name for name in others if name not in named]:
        warn(f"No prompt names {listed(map(excerpt, unnamed), 3)}, so no scene will show it.")
    if method.reference:
        for name, character in characters.items():
            if character.reference and character.portrait:
                warn(f"{excerpt(name)} has a `portrait`, so its `reference` is not used.")
            elif character.reference and "weight" in character.reference.model_dump(
                exclude_defaults=True
            ):
                warn(f"The weight of {excerpt(name)}'s `reference` has no effect on {spec.family}.")
        controls = (scene.control for scene in story.scenes if scene.control)
        if any(control.model or control.weight != 1 for control in controls):
            warn(f"A sketch's `weight` and `model` have no effect on {spec.family}.")
        limit = spec.defaults.max_references
        if left_out := [
            f"{portrait.label} in {story.label(index)}"
            for index in range(len(story.scenes))
            for portrait in portraits.in_scene(index)[limit:]
        ]:
            warn(
                f"{spec.family} takes at most {limit} reference picture{'s' * (limit > 1)}, so "
                f"words stand in for {listed(left_out, 3)}. The cast come first, then a sketch, "
                "then places and things in the order named, then the style picture."
            )
        return
    able = "reference" if spec.defaults.max_references else "anchor"
    if not method.anchor and any(character.portrait for character in characters.values()):
        warn(f"A character's `portrait` has no effect without --method {able}.")
    if story.style_picture or any(other.picture for other in others.values()):
        warn(
            "The picture of a place, a thing or the style has no effect without --method "
            "reference, which needs a model such as klein. Only the descriptions are used."
        )
    if any(other.seed is not None for other in others.values()):
        warn("The seed of a place or a thing has no effect without --method reference.")
    if not method.anchor and (overruled := _characters_with_overruled_seeds(story)):
        has_portraits = able == "reference" or Feature.SHARED_ATTENTION in spec.features
        warn(
            f"A scene starts from one seed, its first character's, so the seed of "
            f"{listed(map(excerpt, overruled), 3)} is not used in every scene."
            + f" --method {able} keeps each character's look."
            * has_portraits
        )
    has_references = any(character.reference for character in characters.values())
    if not (method.anchor or has_references) and any(scene.regions for scene in story.scenes):
        warn(f"Without --method {able}, `regions` only sets the order of the cast.")


def _characters_with_overruled_seeds(story: Story) -> list[str]:
    overruled = (
        name
        for index, scene in enumerate(story.resolved_scenes)
        for name in scene.cast
        if story.scenes[index].seed is None
        and story.characters[name].seed not in (None, story.scene_seed(index))
    )
    return list(dict.fromkeys(overruled))
