"""Tells the user what a service or server is about to be asked for, and gets their agreement."""

from collections.abc import Sequence

from storyloom.backends.remote.remote import RemoteBackend
from storyloom.drawing.tasks import Expected
from storyloom.errors import Problem, StoryloomError
from storyloom.services import consent
from storyloom.services.bill import Quote
from storyloom.services.problems import ServiceProblem


def quote_for(backend: RemoteBackend, expected: Sequence[Expected]) -> Quote:
    prices = []
    for picture in expected:
        sampling = picture.shot.sampling
        size = backend.nearest_size((sampling.width, sampling.height))
        prices.append(backend.price(size, picture.references))
    known = [price for price in prices if price is not None]
    own_files = dict.fromkeys(file for picture in expected for file in picture.own_files)
    return Quote(
        server=backend.client.server,
        pictures=len(expected),
        is_certain=all(picture.is_certain for picture in expected),
        is_paid=backend.is_paid,
        cost=sum(known) if len(known) == len(prices) else None,
        sends_pictures=any(picture.references for picture in expected),
        own_files=tuple(own_files),
        caution="" if consent.is_agreed(backend.caution) else backend.caution,
    )


def agree(backend: RemoteBackend, expected: Sequence[Expected]) -> None:
    """Raises unless the work is free and safe, or the user agrees to it."""
    quote = quote_for(backend, expected)
    if not (quote.is_paid or quote.caution):
        if not quote.server.is_this_computer:
            backend.options.note(Problem(str(quote)))
        return
    if not backend.options.agrees(quote):
        raise StoryloomError("Nothing was drawn, and nothing was spent.", ServiceProblem.NOT_AGREED)
    if quote.caution:
        consent.note_agreed(quote.caution)
