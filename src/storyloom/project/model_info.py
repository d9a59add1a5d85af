"""What a project records of its model, so that it can be read on a computer that lacks it."""

from pathlib import PurePath

from pydantic import Field, JsonValue

from storyloom.errors import StoryloomError
from storyloom.files.digests import Digests
from storyloom.files.record import Record
from storyloom.planning.capabilities import Capabilities
from storyloom.project.inputs import UNKNOWN
from storyloom.services import consent
from storyloom.services.problems import ServiceProblem
from storyloom.services.servers import USUAL_SERVERS
from storyloom.story import Settings

VISION_SERVER = "vision"
"""The key of the vision model's token, in `ModelInfo.servers`."""


class ModelInfo(Record):
    """The default is that of a project which has not looked at its model yet."""

    capabilities: Capabilities = Capabilities()
    digests: dict[str, str] = Field(default_factory=dict)
    """The last known digest of each local path, and the pinned commit of each hub id."""
    requested: JsonValue = None
    """The preset, prediction type and embeddings' words that the settings then asked for."""
    servers: dict[str, str] = Field(default_factory=dict)
    """By scheme, the token of the server that the user named. Only their computer can read it."""

    def server_for(self, settings: Settings) -> str | None:
        """The address that the user named for this kind of model, if any."""
        if settings.scheme not in self.servers or settings.scheme not in USUAL_SERVERS:
            return None
        address = consent.address_of(self.servers[settings.scheme])
        if address is None:
            raise StoryloomError(
                "This project was drawn on a server that has not been named on this computer.",
                ServiceProblem.SERVER_NOT_NAMED,
                usual=USUAL_SERVERS[settings.scheme].name,
            )
        return address

    def detected_for(self, settings: Settings) -> object:
        """What the back end detects for these settings, if it has been asked."""
        if requested_settings(settings) == self.requested:
            return self.capabilities.detected_settings or None
        return UNKNOWN


def requested_settings(settings: Settings) -> JsonValue:
    words: JsonValue = [embedding.word for embedding in settings.embedding or ()]
    return [settings.preset, settings.prediction, words]


class RecordedDigests(Digests):
    """A file that is not on this computer has the digest that it had where it was last seen."""

    def _digest_of_absent(self, location: str) -> str:
        if location in self._known:
            return self._known[location]
        parts = PurePath(location).parts
        # A relative path that leads nowhere looks like a hub id, so all of it must agree.
        least = 1 if PurePath(location).is_absolute() else len(parts)
        for length in range(len(parts), least - 1, -1):
            for path, digest in reversed(self._known.items()):
                if PurePath(path).parts[-length:] == parts[-length:]:
                    return digest
        return location
