"""Pictures to choose by, which no project keeps: a character's looks, and methods side by side."""

from collections.abc import Iterator, Mapping, Sequence

from PIL.Image import Image

from storyloom.artist import Artist, Jobs
from storyloom.conditioning.casting import sitters, with_pictures
from storyloom.conditioning.shot import Shot
from storyloom.errors import StoryloomError, listed, warn
from storyloom.project.portraits import given_portraits
from storyloom.story import Story
from storyloom.story.audition import audition_story

Panel = tuple[Image, str]

_MOST_COMPARED = 100


def audition(artist: Artist, story: Story, names: list[str], seeds: range) -> Iterator[Panel]:
    if story.settings.chosen_method().anchor:
        if given := [name for name in names if story.characters[name].portrait]:
            warn(f"A seed chooses no look for {listed(given)} while the story gives a `portrait`.")
        if story.settings.draft:
            warn("These are not drafts: a portrait is always finished, so that its look lasts.")
        artist.plan(story)
        trials = {name: artist.portrait(story, name) for name in names}
    else:
        story, indices = audition_story(story, names)
        shots = artist.plan(story)
        trials = {name: shots[index] for name, index in indices.items()}
    jobs = [(f"{name}, seed {n}", shot.seeded(n)) for name, shot in trials.items() for n in seeds]
    return _panels(artist, jobs, {})


def comparison(artist: Artist, story: Story, methods: Sequence[str]) -> list[Panel]:
    """A row for each method. All are planned before any is drawn."""
    if len(story.scenes) > _MOST_COMPARED:
        raise StoryloomError(f"A row holds {_MOST_COMPARED} scenes, not {len(story.scenes)}.")
    if story.settings.set:
        warn("The story's `set` is not used here: each row is its method as named.")
    unchanged = story.settings.model_copy(update={"set": {}})
    rows = {name: story.with_settings(unchanged.overridden(method=name)) for name in methods}
    plans = {name: artist.plan(row) for name, row in rows.items()}
    return [panel for name, row in rows.items() for panel in _row(artist, row, plans[name], name)]


def _row(artist: Artist, story: Story, shots: Sequence[Shot], label: str) -> Iterator[Panel]:
    given = given_portraits(story, shots[0].method)
    names = [name for name in sitters(story, shots[0].method) if name not in given]
    jobs = [(f"{label}: portrait", artist.portrait(story, name)) for name in names]
    given |= {n: image for n, (image, _) in zip(names, artist.pictures(jobs, {}), strict=True)}
    shots, portraits = with_pictures(story, shots, given)
    return _panels(artist, [(f"{label}: {s.own_prompt.scenes[0]}", s) for s in shots], portraits)


def _panels(artist: Artist, jobs: Jobs, portraits: Mapping[str, Image]) -> Iterator[Panel]:
    for (name, _), (image, _) in zip(jobs, artist.pictures(jobs, portraits), strict=True):
        image.thumbnail((320, 320))
        yield image, name
