"""What the user is told before work on a service or server, and after it."""

from collections.abc import Callable
from dataclasses import dataclass, field

from storyloom.errors import Listener, Problem, counted, listed
from storyloom.services.servers import Server

COST = "cost_usd"
"""The key under which a take's details hold what the service charged for it."""


@dataclass(frozen=True)
class Quote:
    server: Server
    pictures: int
    is_paid: bool
    cost: float | None
    """In US dollars. It is None if the price of any picture is not known."""
    sends_pictures: bool
    own_files: tuple[str, ...] = ()
    """The user's own files among the pictures that are sent."""
    caution: str = ""
    is_certain: bool = True
    """Whether all of those pictures will be asked for."""
    most_questions: int | None = None
    """It is set if the work is to answer questions, and not to draw."""

    def is_agreed(self, agrees: Callable[["Quote"], bool], note: Listener) -> bool:
        """Asks the user about paid work. Of free work they are told, if it leaves this computer."""
        if self.is_paid:
            return agrees(self)
        if not self.server.is_this_computer:
            note(Problem(str(self)))
        return True

    def __str__(self) -> str:
        bound = "" if self.is_certain else "at most "
        if self.most_questions is not None:
            questions = counted(self.most_questions, "question")
            sentence = f"This asks {self.server.name} at most {questions}"
        else:
            sentence = (
                f"This asks {self.server.name} for {bound}{counted(self.pictures, 'picture')}"
            )
        if not self.is_paid:
            sentence += "."
        elif self.cost is None:
            sentence += ", at a price that storyloom does not know."
        else:
            sentence += f", which should cost {bound}{dollars(self.cost)}."
        sent = "each prompt"
        if self.most_questions is not None and not self.sends_pictures:
            sent = "the story's text"
        elif self.most_questions is not None:
            sent = "words from the story, and the scenes and portraits that it asks about"
        elif self.sends_pictures:
            sent += ", and the pictures to draw from"
        if self.own_files:
            sent += f", among them your own {listed(self.own_files, 100)}"
        return f"{sentence} It sends {sent}. {self.caution}".rstrip()


@dataclass
class Bill:
    costs: list[float | None] = field(default_factory=list)
    """One for each picture delivered. It is None where the service did not say."""
    noun: str = "picture"
    """What each cost is for."""

    @property
    def total(self) -> float | None:
        """It is None unless the cost of every picture is known."""
        known = [cost for cost in self.costs if cost is not None]
        return sum(known) if len(known) == len(self.costs) else None

    def summary(self, server: Server) -> str:
        known = [cost for cost in self.costs if cost is not None]
        unknown = len(self.costs) - len(known)
        sentences = []
        if known:
            sentences.append(f"Spent {dollars(sum(known))} on {counted(len(known), self.noun)}.")
        if unknown:
            sentences.append(
                f"Your account will show what {counted(unknown, self.noun)} cost, "
                f"since {server.name} did not say."
            )
        return " ".join(sentences)


def dollars(amount: float) -> str:
    """A picture can cost less than a cent, so a small amount gets more digits."""
    if 0 < amount < 0.1:
        return "$" + f"{amount:.4f}".removesuffix("0").removesuffix("0")
    return f"${amount:.2f}"
