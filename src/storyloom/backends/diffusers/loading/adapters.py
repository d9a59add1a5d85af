"""Finds a story's reference and control pictures and their adapters, before any weights load."""

from dataclasses import dataclass
from pathlib import Path

from storyloom.backends.diffusers.loading.hub import load_errors
from storyloom.backends.diffusers.loading.resolver import FileResolver
from storyloom.backends.diffusers.spec import Feature, ModelSpec
from storyloom.backends.problems import ModelProblem
from storyloom.errors import StoryloomError, warn
from storyloom.files.control_maps import check_map
from storyloom.files.pictures import open_picture
from storyloom.files.sketches import check_sketch
from storyloom.planning.adapters import controlnet_of, ip_adapter_of
from storyloom.story import Story


@dataclass(frozen=True)
class RequiredAdapters:
    """The adapters that a story's reference and control pictures need."""

    ip_adapter: str | None = None
    has_control: bool = False


def find_adapters(
    story: Story, spec: ModelSpec, resolver: FileResolver, *, has_ip_adapter: bool = False
) -> RequiredAdapters:
    """Checks each adapter and pins it so that its digest is known. Only configs are downloaded."""
    if not spec.features & {Feature.IP_ADAPTER, Feature.CONTROLNET}:
        for flag in ("ip_adapter", "controlnet"):
            if getattr(story.settings, flag):
                warn(f"--{flag.replace('_', '-')} has no effect on {spec.family}.")
        return RequiredAdapters()
    for picture in (c.reference.picture for c in story.characters.values() if c.reference):
        open_picture(Path(picture))
    controls = (scene.control for scene in story.scenes if scene.control)
    for picture, kind in dict.fromkeys((control.picture, control.kind) for control in controls):
        (check_sketch if kind == "sketch" else check_map)(Path(picture))
    ip_adapter = ip_adapter_of(story, spec.defaults)
    controlnets = {controlnet_of(story, k, spec.defaults) for k in range(len(story.scenes))}
    controlnets.discard(None)
    needed = {str(location): ("ControlNet", "--controlnet") for location in controlnets}
    if ip_adapter is not None and not has_ip_adapter:
        needed[ip_adapter] = ("IP-Adapter", "--ip-adapter")
    for location, (adapter, flag) in needed.items():
        if not location:
            raise StoryloomError(
                f"The built-in model has no {adapter}, so it cannot use a "
                f"`{'control' if adapter == 'ControlNet' else 'reference'}` picture. "
                f"Choose another --model, or give {flag} one that was made for it."
            )
        failure = ModelProblem.CANNOT_LOAD_IP_ADAPTER
        if adapter == "ControlNet":
            failure = ModelProblem.CANNOT_LOAD_CONTROLNET
        with load_errors(f"the {adapter} {location}", failure):
            resolver.folder(location, ["*config.json"])
    if story.settings.ip_adapter and not ip_adapter:
        warn("--ip-adapter has no effect: no character has a `reference` picture.")
    if story.settings.controlnet and story.settings.controlnet not in controlnets:
        warn("--controlnet has no effect: no scene has a `control` picture that uses it.")
    return RequiredAdapters(ip_adapter, bool(controlnets))
