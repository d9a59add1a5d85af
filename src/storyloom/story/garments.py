"""The clothes that storyloom knows by name, and where each is worn."""

from typing import Literal

Part = Literal["body", "head", "neck", "hands", "feet"]

_WORN_ON: dict[Part, str] = {
    "body": """
        anorak apron armor armour bathrobe bikini blazer blouse cape cardigan cloak clothes coat
        costume dress dungarees fleece frock gown hoodie jacket jeans jersey jumper jumpsuit kilt
        kimono leggings leotard nightdress nightgown nightie nightshirt onesie outfit overalls
        overcoat pajamas pants parka pinafore poncho pullover pyjamas raincoat robe robes sari shawl
        shirt shorts skirt snowsuit spacesuit suit sundress sweater sweatshirt swimsuit t-shirt
        tights toga top towel tracksuit trousers trunks tunic tutu tuxedo uniform vest waistcoat
        wetsuit
    """,
    "head": "beanie beret bonnet cap crown hat helmet",
    "neck": "scarf tie",
    "hands": "gloves mittens",
    "feet": "boots sandals shoes slippers sneakers socks trainers wellies wellingtons",
}
GARMENTS = {word: part for part, words in _WORN_ON.items() for word in words.split()}
FUR = frozenset({"coat", "socks", "mittens"})
"""On an animal that is not said to wear them, these are its own."""
_TRIMS = """
    buttons checks collar dots flowers hood it pattern pocket pockets sleeves spots stars stripes
    them toggles trim zip
"""
TRIMS = frozenset(_TRIMS.split())
"""The last word of a detail that belongs to the garment before it, as in `with a star on it`."""
