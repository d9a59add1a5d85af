"""Collects what the checks of one picture find."""

from dataclasses import dataclass, field


@dataclass
class Findings:
    reasons: list[str] = field(default_factory=list)
    not_judged: list[str] = field(default_factory=list)
    missing: int = 0

    def miss(self, name: str) -> None:
        self.missing += 1
        self.doubt(f"{name} does not seem to be in the picture.")

    def doubt(self, sentence: str) -> None:
        if sentence not in self.reasons:
            self.reasons.append(sentence)

    def cannot_tell(self, what: str) -> None:
        if what not in self.not_judged:
            self.not_judged.append(what)
