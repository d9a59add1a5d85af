"""The nouns that storyloom knows, and so can be sure of in an English description."""

import re

from storyloom.story.emphasis import plain


def _words(text: str) -> frozenset[str]:
    """An underscore stands for the space in a noun of two words."""
    return frozenset(word.replace("_", " ") for word in text.split())


_ANIMALS = _words("""
    alligator alpaca ant anteater antelope ape armadillo axolotl badger bat beagle bear beaver bee
    beetle bird bison boar buffalo bull bulldog bunny butterfly calf camel capybara cat caterpillar
    chameleon cheetah chick chicken chimpanzee chipmunk collie corgi cow coyote crab crocodile crow
    cub dachshund deer dinosaur dog dolphin donkey dormouse dove dragon dragonfly duck duckling
    eagle elephant elk falcon fawn ferret fish flamingo foal fox frog gecko giraffe goat goldfish
    goose gorilla guinea_pig gull hamster hare hawk hedgehog hen heron hippo horse hound husky
    hyena jellyfish kangaroo kitten koala labrador ladybird ladybug lamb lemur leopard lion lizard
    llama lobster lynx magpie meerkat mole monkey moose moth mouse newt octopus ostrich otter owl
    ox panda panther parrot peacock pelican penguin pig pigeon piglet polar_bear pony poodle
    porcupine puffin pug puppy rabbit raccoon rat raven red_panda reindeer retriever rhino robin
    rooster sea_horse sea_lion seagull seal shark sheep skunk sloth snail snake spaniel sparrow
    spider squirrel stork swan terrier tiger toad tortoise toucan turkey turtle unicorn walrus
    weasel whale wolf wombat worm zebra
""")
_PEOPLE = _words("""
    actor alien angel artist astronaut aunt baby baker ballerina boy brother builder captain chef
    child clown cook cowboy dad dancer detective doctor driver dwarf elf explorer fairy farmer
    father firefighter fisherman gardener gentleman ghost giant gingerbread_man girl gnome
    goblin grandfather grandma grandmother grandpa granny guard inspector kid king knight lady
    librarian magician man
    mermaid monk monster mother mum musician ninja nurse officer painter person pilot pirate
    policeman policewoman postman prince princess queen robot sailor schoolboy schoolgirl scientist
    sister snowman soldier student superhero teacher teenager toddler troll uncle vampire viking
    warrior witch wizard woman
""")
_PLACES_AND_THINGS = _words("""
    attic bag bakery ball balloon barn basket beach bed bedroom bicycle blanket boat book box
    bridge burrow bus cabin cafe cake car castle cave church city classroom clock cottage doll drum
    farm ferry field forest garden guitar hall harbour hat hill house hut inn island key kitchen
    kite lake lamp lantern library lighthouse map market meadow mountain office palace park piano
    playground pond river rocket rocking_horse room school ship shop station street suitcase sword
    teddy_bear tent tower town toy tractor train tree treehouse truck umbrella village
""")
_KNOWN = _ANIMALS | _PEOPLE | _PLACES_AND_THINGS
_AFTER_A_NOUN = _words("""
    about aged at by called carrying covered dressed fringed from holding in made named near of on
    riding sitting standing that under wearing which who whose with without
""")
_ADJECTIVES = _words("""
    baby beige big black blue brave bright brown clever cold dark dear faded fluffy foggy giant gold
    golden gray green grey grumpy happy heavy huge large little lonely long misty moonlit muddy navy
    new old orange pale pink poor purple rainy red sad short shy silver sleepy small snowy soft
    spotted stormy striped sunny tall thick thin tiny tired toy warm wet white woolly yellow young
""")
_TOKEN = re.compile(r"[\w'\u2019-]+|[^\w\s]")


def sure_noun(description: str) -> str | None:
    """Returns `otter` for `a grey otter in a hat`, and None unless a known noun is its subject."""
    phrase = up_to_sure_noun(description)
    if phrase is None:
        return None
    words = phrase.lower().split()
    last_two = " ".join(words[-2:])
    return last_two if last_two in _KNOWN else words[-1]


def up_to_sure_noun(description: str) -> str | None:
    """Returns `a grey otter` for `a grey otter in a hat`, without any weights."""
    text = plain(description)
    tokens = list(_TOKEN.finditer(text))
    words = [token[0].lower() for token in tokens]
    if not words or words[0] not in ("a", "an", "the"):
        return None
    for token, word, following in zip(tokens[1:], words[1:], [*words[2:], "."], strict=False):
        ends_the_phrase = following in _AFTER_A_NOUN or not following[0].isalnum()
        may_be_an_adjective = is_adjective(word) and following in (",", "(")  # a giant, kind ant
        if word in _KNOWN and ends_the_phrase and not may_be_an_adjective:
            return text[: token.end()]
        if ends_the_phrase or following in ("a", "an", "the", "his", "her", "its", "their"):
            return None
    return None


def is_adjective(word: str) -> bool:
    """It knows only the commonest."""
    return word.lower() in _ADJECTIVES


def is_animal(noun: str) -> bool:
    return noun.lower() in _ANIMALS
