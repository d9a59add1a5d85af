"""Which picture tries a character out."""

from storyloom.story.story import Story


def audition_story(story: Story, names: list[str]) -> tuple[Story, dict[str, int]]:
    """The index of each character's first scene alone, so that the chosen look is a real page.

    For a character who is never alone, a portrait is added to the story.
    """
    scenes = [scene.model_dump() for scene in story.scenes]
    indices = {}
    for name in names:
        alone = (
            index
            for index, (scene, staging) in enumerate(zip(story.scenes, story.stagings, strict=True))
            if staging.cast == (name,) and not scene.characters and scene.seed is None
        )
        indices[name] = next(alone, len(scenes))
        if indices[name] == len(scenes):
            scenes.append({"prompt": "standing", "cast": [name]})
    return Story.parse(story.model_dump() | {"scenes": scenes}), indices
