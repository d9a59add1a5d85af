"""Makes a story's scenes, characters and places of a script's shots."""

import re
from collections import Counter
from collections.abc import Iterable

from storyloom.errors import StoryloomError, listed
from storyloom.importing.characters import as_prompt
from storyloom.importing.imported import Imported, ImportedScene
from storyloom.importing.numbering import unused_id
from storyloom.importing.scripts.elements import Element
from storyloom.importing.scripts.framing import Framing, framing_of
from storyloom.importing.scripts.headings import Heading
from storyloom.importing.scripts.people import People
from storyloom.importing.scripts.shots import Shot
from storyloom.story.cast import Cast
from storyloom.story.dialogue import Speech
from storyloom.story.noun_phrases import PREPOSITIONS
from storyloom.story.story import MAX_CHARACTERS
from storyloom.story.text import MAX_SCENES, with_plain_spaces

_NOT_A_BODY = re.compile(
    r"(?i)\b(?:narrator|voices?|radio|tv|phone|intercom|machine|announcer|all|both|everyone|and"
    r"|various|crowd)\b|[&/]"
)
_SAYS_WHERE = {*PREPOSITIONS, "back", "along", "beneath", "further"}


def story_with_head(elements: Iterable[Element]) -> Imported:
    """Begins a story with a script's title and author, and counts the text that is left out."""
    story = Imported()
    for element in elements:
        if element.kind == "left out":
            story.left_out.add(element.label, element.text)
        elif element.kind in ("title", "author") and element.text:
            story.head[element.kind] = element.text
    return story


def add_shots(story: Imported, shots: list[Shot]) -> None:
    if not 0 < len(shots) <= MAX_SCENES:
        raise StoryloomError(f"A story needs from 1 to {MAX_SCENES} shots, not {len(shots)}.")
    people = People(
        cues=[speaker for shot in shots for speaker in _seen_speakers(shot)],
        paragraphs=[framing_of(action.text).seen for shot in shots for action in shot.action],
    )
    for name, description in people.descriptions.items():
        story.add_character(name, description)
    if story.characters:
        story.guesses.append(f"The characters are {listed(story.characters)}.")
    places = _add_places(story, shots)
    names = story.names()
    ids: set[str] = set()
    heading_before = None
    for shot in shots:
        heading = shot.heading
        scene = _scene(shot, heading is not heading_before, people, names, places)
        first_suffix = "-1" if heading.number[-1].isalpha() else "a"
        scene.id = unused_id(heading.number + first_suffix, ids)
        ids.add(scene.id)
        story.scenes.append(scene)
        heading_before = heading


def _seen_speakers(shot: Shot) -> list[str]:
    speakers = []
    for spoken in shot.speeches:
        # `V.0.` with a zero is a common slip.
        speech = Speech.model_construct(speaker=spoken.direction.replace(".0", ".O"), text="")
        if spoken.name and not speech.is_unseen and not _NOT_A_BODY.search(spoken.name):
            speakers.append(spoken.name)
    return speakers


def _add_places(story: Imported, shots: list[Shot]) -> dict[str, str]:
    """Returns how a prompt refers to each heading's place: by its name, or else in words."""
    counts = Counter(shot.heading.place for shot in shots if shot.heading.place)
    main = {place for place, _ in counts.most_common(MAX_CHARACTERS)}
    names = story.names()
    phrases = {}
    for place in counts:
        words = re.sub(r"^.*['\u2019]s ", "", place)  # whose kitchen it is means nothing to a model
        is_a_person = place.casefold() in map(str.casefold, story.characters)
        if place in main and not is_a_person and not names.names_in(words):
            story.places[place] = words.lower()
            phrases[place] = place
        else:
            phrases[place] = words.lower()
    if story.places:
        story.guesses.append(f"The headings name these places: {listed(story.places, 8)}.")
    return phrases


def _scene(
    shot: Shot, is_first: bool, people: People, names: Cast, places: dict[str, str]
) -> ImportedScene:
    heading = shot.heading
    shown = list(shot.shown)
    if is_first or heading.is_subject_a_place:
        shown.insert(0, heading.subject)
    if is_first:
        shown.insert(0, heading.camera)
    framings = [framing_of(paragraph) for paragraph in shown]
    action = _action(framings, people)
    viewers = {people.name_of(framing.viewer) for framing in framings}
    speakers = [people.spelling(speaker) for speaker in _seen_speakers(shot)]
    speakers = [name for name in dict.fromkeys(speakers) if name not in viewers]
    camera = _camera(framings, people)
    dialogue = []
    for spoken in shot.speeches:
        speaker = f"{people.spelling(spoken.name)} {spoken.direction}".strip()
        dialogue.append({speaker or "text": spoken.words.markdown})
    source = [*shot.action, *shot.captions, *(spoken.words for spoken in shot.speeches)]
    return ImportedScene(
        prompt=_prompt(action, speakers, heading, places),
        cast=[*names.names_in(f"{action}, {camera}"), *speakers],
        keys={
            "heading": heading.text if is_first else "",
            "action": "\n\n".join(paragraph.markdown for paragraph in shot.action),
            "shot": camera,
            "caption": "\n\n".join(caption.markdown for caption in shot.captions),
            "dialogue": dialogue,
            "notes": "\n".join(shot.notes),
        },
        source=with_plain_spaces(" ".join(element.text for element in source)),
        under=heading.text,
    )


def _action(framings: list[Framing], people: People) -> str:
    """Joins what is seen in each paragraph. One in lower case goes on with the sentence before."""
    action = ""
    for framing in framings:
        if action and framing.seen:
            is_new_sentence = action[-1].isalnum() and not framing.seen[0].islower()
            action += ". " if is_new_sentence else " "
        action += framing.seen
    words = people.in_prompt(action)
    # A prompt would read brackets as weights.
    words = re.sub(r" ?\(([^()]*\w[^()]*)\)", r", \1,", words)
    return as_prompt(words).rstrip(".:")


def _camera(framings: list[Framing], people: People) -> str:
    terms = []
    for framing in framings:
        shoulder = people.name_of(framing.shoulder)
        is_through_a_thing = framing.viewer and not people.name_of(framing.viewer)
        for term in framing.terms:
            if term == "over-the-shoulder shot" and shoulder:
                terms.append(f"over {shoulder}'s shoulder")
            elif term == "pov" and is_through_a_thing and framing.viewer not in ("HIS", "HER"):
                terms.append(f"{framing.viewer.lower()} POV")
            elif term:
                terms.append(term)
    return ", ".join(dict.fromkeys(terms))


def _prompt(action: str, speakers: list[str], heading: Heading, places: dict[str, str]) -> str:
    parts = []
    if action:
        parts.append(action)
    elif speakers:
        parts.append(f"{' and '.join(speakers)} talking")
    if heading.place:
        place = places[heading.place]
        if place.split()[0].lower() in _SAYS_WHERE:
            parts.append(place)
        else:
            parts.append(f"inside {place}" if heading.is_inside else f"at {place}")
    if heading.time:
        parts.append(heading.time)
    return ", ".join(parts) or "an empty stage"
