"""Draws through OpenAI's picture routes, at OpenAI or on a server that has the same."""

from collections.abc import Iterable
from typing import Any

from storyloom.backends.backend import Options, Size
from storyloom.backends.remote.choices import capabilities_of, check_quality
from storyloom.backends.remote.image_replies import amount_in, read_picture
from storyloom.backends.remote.openai_dialects import Dialect, OpenAi
from storyloom.backends.remote.openai_servers import identify
from storyloom.backends.remote.order import Delivery, Order
from storyloom.backends.remote.pictures import as_upload
from storyloom.backends.remote.remote import RemoteBackend
from storyloom.errors import StoryloomError, at_setting, excerpt
from storyloom.files.digests import Digests
from storyloom.planning.plan import Plan
from storyloom.planning.shot import Shot
from storyloom.services.problems import ServiceProblem
from storyloom.services.replies import Reply
from storyloom.services.servers import USUAL_SERVERS
from storyloom.story import Settings


class OpenAiBackend(RemoteBackend):
    """OpenAI charges by tokens and lists no prices that a program can read, so it gives none."""

    def __init__(self, settings: Settings, digests: Digests, options: Options) -> None:
        super().__init__(settings, digests, options)
        if not self.model:
            raise StoryloomError(
                "A model's name must follow openai:, as in openai:MODEL.",
                ServiceProblem.NO_SUCH_MODEL,
                at_setting("model"),
            )
        self._dialect: Dialect = OpenAi(self.model)
        if self.client.server != USUAL_SERVERS["openai"]:
            self._dialect = identify(self.client, self.model)
        self.is_paid = self._dialect.is_paid
        self.usual_jobs = self._dialect.usual_jobs
        self.capabilities = capabilities_of(
            f"{self.model} on {self._dialect.name}",
            self._dialect.max_references,
            self._dialect.settings,
        )

    def prepare(self, plan: Plan) -> Plan:
        self._check(plan.shots.values())
        return super().prepare(plan)

    def prepare_fix(self, shot: Shot) -> Shot:
        self._check([shot])
        return super().prepare_fix(shot)

    def nearest_size(self, size: Size) -> Size:
        return self._dialect.nearest_size(size)

    def request(self, order: Order) -> Delivery:
        picture, usage = read_picture(self._post(order))
        details: dict[str, Any] = {}
        for name in self._dialect.settings:
            if getattr(order, name) is not None:
                details[name] = getattr(order, name)
        for name in ("input_tokens", "output_tokens"):
            count = amount_in(usage, name)
            if count is not None:
                details[name] = count
        return Delivery(picture, details=details)

    def _post(self, order: Order) -> Reply:
        width, height = order.size
        fields = self._dialect.fields(order) | {"size": f"{width}x{height}"}
        fields = {name: value for name, value in fields.items() if value is not None}
        if not order.references:
            return self.client.post("/images/generations", json=fields, is_paid=self.is_paid)
        files = []
        for number, reference in enumerate(self._dialect.references(order), 1):
            files.append(("image[]", (f"{number}.png", reference, "image/png")))
        for name, mask in self._dialect.masks(order).items():
            files.append((name, ("mask.png", as_upload(mask), "image/png")))
        return self.client.post("/images/edits", data=fields, files=files, is_paid=self.is_paid)

    def _check(self, shots: Iterable[Shot]) -> None:
        dialect = self._dialect
        family = self.capabilities.family
        check_quality(self.settings.quality, dialect.qualities, family)
        if dialect.most_steps and (self.settings.steps or 0) > dialect.most_steps:
            raise StoryloomError(
                f"{family} takes at most {dialect.most_steps} steps.", where=at_setting("steps")
            )
        for shot in shots:
            prompt = shot.prompt.words().text
            if dialect.longest_prompt and len(prompt) > dialect.longest_prompt:
                raise StoryloomError(
                    f"The prompt with {excerpt(shot.prompt.segments[-1])} has "
                    f"{len(prompt):,} characters, and {family} takes at most "
                    f"{dialect.longest_prompt:,}. Shorten it."
                )
