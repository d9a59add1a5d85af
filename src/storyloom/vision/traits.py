"""The points of a character's look, read from a portrait or from a description."""

from dataclasses import dataclass, field, replace
from itertools import pairwise

from storyloom.story.garments import FUR, GARMENTS
from storyloom.story.noun_phrases import FUNCTION_WORDS, noun_phrase
from storyloom.story.nouns import is_animal, sure_noun
from storyloom.vision.answers import View, words_in
from storyloom.vision.colours import colours_in, share_a_colour

ANYONE = "character"
"""What questions call a figure whose kind the model does not recognise."""
MOST_PORTRAIT_QUESTIONS = 15
"""One to recognise the figure, five for its clothes, four for its head, two for an accessory, and
three for its own colour."""

_ACCESSORIES = """
    backpack bag bandana belt bow bowtie collar earrings eyepatch glasses goggles mask necklace
    ribbon satchel scarf spectacles sunglasses tie
"""
_HEADWEAR = "headband headscarf hijab hood sombrero tiara turban"
_PLACE_OF = (
    {word: "clothes" for word, part in GARMENTS.items() if part == "body"}
    | {word: "head" for word, part in GARMENTS.items() if part == "head"}
    | dict.fromkeys(_HEADWEAR.split(), "head")
    | dict.fromkeys(_ACCESSORIES.split(), "accessory")
)
_BIRDS = """
    bird chick chicken crow dove duck duckling eagle falcon flamingo goose gull hawk hen heron
    magpie ostrich owl parrot peacock pelican penguin pigeon puffin raven robin rooster seagull
    sparrow stork swan toucan turkey
"""
_WITHOUT_FUR = """
    alligator ant armadillo axolotl bee beetle butterfly caterpillar chameleon crab crocodile
    dinosaur dolphin dragon dragonfly elephant fish frog gecko goldfish hedgehog hippo jellyfish
    ladybird ladybug lizard lobster moth newt octopus pig piglet porcupine rhino shark snail snake
    spider toad tortoise turtle walrus whale worm
"""
_COVERINGS = ("hair", "fur", "feathers", "scales", "body")
_MOST_WORDS_OF_A_NOUN = 4


@dataclass(frozen=True)
class Trait:
    place: str
    """`body`, `clothes`, `head` or `accessory`."""
    noun: str
    """Such as `fur` or `crown`. It is always from our lists, never the model's own word."""
    colours: tuple[str, ...] = ()

    @property
    def is_plural(self) -> bool:
        return self.noun.endswith("s") and not self.noun.endswith("ss")

    @property
    def verb(self) -> str:
        return "are" if self.is_plural else "is"

    @property
    def colour(self) -> str:
        return " and ".join(self.colours)

    @property
    def words(self) -> str:
        """Returns `orange fur` or `a blue shirt`."""
        words = f"{self.colour} {self.noun}".strip()
        if self.is_plural or self.noun in ("hair", "fur", "armor", "armour"):
            return words
        return with_article(words)

    @property
    def without_colour(self) -> "Trait":
        return replace(self, colours=())

    def of(self, owner: str) -> str:
        """Returns `the fox's shirt`, or only `the robot` for a body."""
        return owner if self.noun == "body" else f"{owner}'s {self.noun}"


@dataclass
class Look:
    traits: list[Trait] = field(default_factory=list)
    bare: set[str] = field(default_factory=set)
    """The places on which nothing is worn."""
    is_whole: bool = True
    """It is False if an answer about it was unusable, or a colour was not confirmed."""

    def at(self, place: str) -> Trait | None:
        return next((trait for trait in self.traits if trait.place == place), None)


def with_article(words: str) -> str:
    takes_an = words.startswith(tuple("aeiou")) and not words.startswith(("uni", "eu"))
    return f"an {words}" if takes_an else f"a {words}"


def kind_of(description: str) -> str:
    """Returns `otter` for `a grey otter in a hat`. It has no colour, which would lead the model."""
    sure = sure_noun(description)
    if sure:
        return sure
    words = [word for word in words_in(noun_phrase(description)) if not colours_in([word])]
    words = [word for word in words if word not in FUNCTION_WORDS]
    if 0 < len(words) <= _MOST_WORDS_OF_A_NOUN:
        return " ".join(words)
    return ANYONE


def is_there(view: View, kind: str) -> bool | None:
    return view.says(f"Is there {with_article(kind)} in this picture?")


def wears(view: View, subject: str, trait: Trait) -> bool | None:
    return view.says(f"Is the {subject} wearing {trait.without_colour.words}?")


def colours_of(view: View, subject: str, trait: Trait) -> tuple[str, ...] | None:
    return view.colours(f"What color {trait.verb} {trait.of(f'the {subject}')}?")


def has_colour(view: View, subject: str, trait: Trait) -> bool | None:
    part = trait.of(f"the {subject}")
    if trait.place == "body":  # Few bodies are of one colour, and a model names any one of them.
        return view.says(f"Is there any {trait.colours[0]} on {part}?")
    return view.says(f"{trait.verb.title()} {part} {trait.colour}?")


def headwear_in(view: View, subject: str) -> list[Trait] | None:
    words = view.names(f"What is on the {subject}'s head?")
    return None if words is None else _named(words, "head")


def places_named_in(text: str) -> set[str]:
    """Returns the places of the clothes that a text names."""
    words = words_in(text)
    places = set()
    for before, word in pairwise(["", *words]):
        is_a_summit = word == "top" and before in ("on", "the", "hill", "mountain", "very")
        if word in _PLACE_OF and not is_a_summit:
            places.add(_PLACE_OF[word])
    return places


def described_look(description: str) -> Look:
    """Reads the first thing that an English description gives for each place."""
    words = words_in(description.replace(",", " with "))
    kind = kind_of(description)
    is_dressed = "in" in words or "wearing" in words
    look = Look()
    for index, word in enumerate(words):
        before = _qualifiers(words[:index])
        if "no" in before or "without" in words[max(index - 2, 0) : index]:
            continue
        colours = colours_in(before)
        if word in FUR and is_animal(kind) and not is_dressed:
            word = "fur"
        if word in _PLACE_OF:
            trait = Trait(_PLACE_OF[word], word, colours)
        elif word in _COVERINGS and colours:
            trait = Trait("body", word, colours)
        elif word.endswith("-haired") and colours_in([word]):
            trait = Trait("body", "hair", colours_in([word]))
        elif word == kind.split()[-1] and colours and (is_animal(kind) or kind == "robot"):
            trait = Trait("body", _animal_covering(kind), colours)
        else:
            continue
        if not look.at(trait.place):
            look.traits.append(trait)
    return look


def _qualifiers(before: list[str]) -> list[str]:
    """Returns the words just before a noun that describe it, as in `black and white`."""
    start = len(before)
    while start > 0:
        word = before[start - 1]
        joins_colours = word == "and" and start > 1 and colours_in([before[start - 2]])
        if (word in FUNCTION_WORDS and not joins_colours) or word in _PLACE_OF:
            break
        start -= 1
    return before[start:]


def _named(words: list[str], place: str) -> list[Trait]:
    return [Trait(place, word) for word in words if _PLACE_OF.get(word) == place]


def _animal_covering(kind: str) -> str:
    if kind in _BIRDS.split():
        return "feathers"
    if kind in _WITHOUT_FUR.split() or not is_animal(kind):
        return "body"
    return "fur"


class PortraitReader:
    """Asks an open question about each point, and keeps it if a second question confirms it."""

    def __init__(self, view: View, kind: str) -> None:
        self._view = view
        self._kind = kind
        self._look = Look()
        self.is_recognised = self._checked(is_there(view, kind))
        self._subject = kind if self.is_recognised else ANYONE

    def look(self) -> Look:
        clothes = self._clothes()
        found = [self._body(clothes), clothes, self._headwear(), self._accessory()]
        self._look.traits = [trait for trait in found if trait]
        return self._look

    def has_colour(self, trait: Trait) -> bool | None:
        return has_colour(self._view, self._subject, trait)

    def _clothes(self) -> Trait | None:
        # Asked what a bare animal is wearing, a small model names something.
        clothes = Trait("clothes", "clothes")
        is_dressed = wears(self._view, self._subject, clothes)
        if is_dressed is False:
            self._look.bare.add("clothes")
        if not self._checked(is_dressed):
            return None
        question = f"What garment is the {self._subject} wearing?"
        garment = self._confirmed(_named(self._view.names(question) or [], "clothes"))
        return self._coloured(garment or clothes) or garment

    def _headwear(self) -> Trait | None:
        named = headwear_in(self._view, self._subject)
        if named is None:
            self._look.is_whole = False
            return None
        headwear = self._confirmed(named)
        if not headwear:
            self._look.bare.add("head")
            return None
        return self._coloured(headwear) or headwear

    def _accessory(self) -> Trait | None:
        words = self._view.names(f"What accessory is the {self._subject} wearing, if any?")
        if words is None:
            self._look.is_whole = False
            return None
        return self._confirmed(_named(words, "accessory"))

    def _body(self, clothes: Trait | None) -> Trait | None:
        covering = _animal_covering(self._kind)
        if not is_animal(self._kind):
            is_human = self._view.says(f"Is the {self._subject} a human?")
            if is_human is None:
                self._look.is_whole = False
                return None
            if is_human:
                covering = "hair"
        body = self._coloured(Trait("body", covering))
        if body and clothes and share_a_colour(body.colours, clothes.colours):
            return None  # A small model gives the clothes' colour for the whole figure.
        return body

    def _confirmed(self, named: list[Trait]) -> Trait | None:
        if named and self._checked(wears(self._view, self._subject, named[0])):
            return named[0]
        return None

    def _coloured(self, trait: Trait) -> Trait | None:
        colours = colours_of(self._view, self._subject, trait)
        if colours:
            coloured = replace(trait, colours=colours)
            if self.has_colour(coloured):
                return coloured
        self._look.is_whole = False
        return None

    def _checked(self, answer: bool | None) -> bool | None:
        if answer is None:
            self._look.is_whole = False
        return answer
