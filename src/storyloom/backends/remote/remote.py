"""What every back end that draws through a service or a server does alike."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from threading import Lock

from PIL.Image import Image

from storyloom.backends.backend import Backend, Drawn, OnStep, Options, Size
from storyloom.backends.remote import pictures as files
from storyloom.backends.remote.checks import check_options, check_wording, warn_of_smaller_sizes
from storyloom.backends.remote.order import Delivery, Order
from storyloom.files.digests import Digests
from storyloom.files.pictures import padded
from storyloom.planning.plan import Plan
from storyloom.planning.shot import Shot
from storyloom.planning.syntax_warnings import warn_of_bracketed_names
from storyloom.services.bill import COST
from storyloom.services.client import Client
from storyloom.services.servers import server_for
from storyloom.story import Settings


class RemoteBackend(Backend):
    """A subclass sets `capabilities`, and has `request`. Several threads call it at once."""

    is_paid = True
    """Whether a picture may cost money."""
    usual_jobs = 4
    """How many pictures to ask for at a time, unless the user says."""
    caution = ""
    """A sentence that the user must agree to before it draws, even if that is free."""

    def __init__(self, settings: Settings, digests: Digests, options: Options) -> None:
        super().__init__(settings, digests, options)
        check_options(options)
        self.model = settings.model_name.partition(":")[2]
        """The model's name, without its scheme."""
        self.client = Client(server_for(settings.scheme, options.server))
        self._uploads: dict[str, bytes] = {}
        self._encoding = Lock()

    @abstractmethod
    def request(self, order: Order) -> Delivery:
        """Raises a problem of the kind `REFUSED` if moderation refuses this one picture."""

    def nearest_size(self, size: Size) -> Size:
        """The size that the model has which is nearest, first in shape and then in area."""
        return size

    def price(self, size: Size, references: int) -> float | None:
        """What a picture of a size that the model has should cost, in US dollars, if known."""
        return None

    def prepare(self, plan: Plan) -> Plan:
        family = self.capabilities.family
        prompts = {which.label(plan.story): shot.prompt.text for which, shot in plan.shots.items()}
        check_wording(prompts, family)
        warn_of_bracketed_names(plan.story)
        if self.settings.size:
            warn_of_smaller_sizes(plan.scene_shots, self.nearest_size, family)
        return plan

    def prepare_fix(self, shot: Shot) -> Shot:
        check_wording({"the prompt": shot.prompt.text}, self.capabilities.family)
        return shot

    def start(self, shots: Sequence[Shot], later: Sequence[Shot]) -> None:
        self.client.check_key()

    def draw(self, shot: Shot, pictures: Mapping[str, Image], on_step: OnStep) -> Drawn:
        return self.unpack(shot, self.request(self.order(shot, pictures)))

    def order(self, shot: Shot, pictures: Mapping[str, Image]) -> Order:
        sampling = shot.sampling
        size = self.nearest_size((sampling.width, sampling.height))
        mask = None
        if shot.is_edit:
            # With margins that `unpack` cuts off again, the result lines up with the original.
            sent_size = files.reference_size(size)
            original = padded(pictures[shot.images[0]], sent_size)
            references = [files.as_upload(original)]
            references += [self._upload(digest, pictures) for digest in shot.images[1:]]
            if shot.inpaint:
                mask = files.padded_mask(pictures[shot.inpaint.mask], sent_size)
        else:
            references = [self._upload(digest, pictures) for digest in shot.images]
        return Order(
            prompt=shot.prompt.words().text,
            size=size,
            seed=shot.variation.seed if shot.variation else sampling.seed,
            references=tuple(references),
            mask=mask,
            negative=sampling.negative,
            steps=self.settings.steps,
            guidance=self.settings.guidance,
            quality=self.settings.quality,
        )

    def unpack(self, shot: Shot, delivery: Delivery) -> Drawn:
        """Gives the delivered picture the shot's shape."""
        wanted = (shot.sampling.width, shot.sampling.height)
        delivered = files.opened(delivery.picture, self.client.server.name)
        is_exact = isinstance(self.settings.size, tuple) and not shot.is_edit
        image = files.fitted(delivered, wanted, self.nearest_size(wanted), is_exact)
        prompt = shot.prompt.words().text
        details = {"prompt": prompt, "delivered_size": delivered.size, **delivery.details}
        if delivery.cost is not None:
            details[COST] = delivery.cost
        fields = f"Size: {image.width}x{image.height}, Model: {self.settings.public_model_name}"
        is_unchanged = image.size == delivered.size and files.is_plain_png(delivery.picture)
        png = delivery.picture if is_unchanged else b""
        return Drawn(image, details, f"{prompt}\n{fields}", png)

    def _upload(self, digest: str, pictures: Mapping[str, Image]) -> bytes:
        with self._encoding:
            if digest not in self._uploads:
                self._uploads[digest] = files.as_upload(files.shrunk(pictures[digest]))
            return self._uploads[digest]
