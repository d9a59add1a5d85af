"""Find the pictures and models that guide a story, before any weights load."""

from pathlib import Path

from storyloom.backbones.hub import explaining
from storyloom.backbones.hub_files import Finder
from storyloom.backbones.loading import Needs
from storyloom.conditioning.card import ModelCard
from storyloom.conditioning.guiding import controlnet_of, ip_adapter_of
from storyloom.errors import warn
from storyloom.pictures import open_picture
from storyloom.story import Story


def gather(story: Story, card: ModelCard, finder: Finder, *, has_ip_adapter: bool = False) -> Needs:
    """Each is checked, and pinned so that its digest is known. Only configs are downloaded."""
    if not card.has_unet:
        return Needs()  # planning refuses them
    guides = [*(c.reference for c in story.characters.values()), *(s.control for s in story.scenes)]
    for picture in dict.fromkeys(guide.picture for guide in guides if guide):
        open_picture(Path(picture))
    ip_adapter = ip_adapter_of(story, card.defaults)
    controlnets = {controlnet_of(story, k, card.defaults) for k in range(len(story.scenes))} - {
        None
    }
    wanted = {str(location): ("ControlNet", "--controlnet") for location in controlnets}
    if ip_adapter and not has_ip_adapter:
        wanted[ip_adapter] = ("IP-Adapter", "--ip-adapter")
    for location, (kind, flag) in wanted.items():
        with explaining(f"the {kind} {location}", f"Choose another with {flag}."):
            finder.folder(location, ["*config.json"])
    if story.settings.ip_adapter and not ip_adapter:
        warn("--ip-adapter has no effect: no character has a `reference` picture.")
    if story.settings.controlnet and story.settings.controlnet not in controlnets:
        warn("--controlnet has no effect: no scene has a `control` picture that uses it.")
    return Needs(ip_adapter, bool(controlnets))
