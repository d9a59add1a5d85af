"""Finds a story's LoRAs, checks their headers, and chooses their weights."""

from pathlib import Path

from storyloom.backends.addon_problems import AddonProblem
from storyloom.backends.diffusers.families import Family
from storyloom.backends.diffusers.loading.hub import load_errors
from storyloom.backends.diffusers.loading.resolver import FileResolver
from storyloom.backends.diffusers.loading.single_file import read_header
from storyloom.backends.diffusers.presets import is_lora_of, short_name
from storyloom.backends.problems import ModelProblem
from storyloom.errors import StoryloomError, at_setting, warn
from storyloom.story import Settings
from storyloom.story.addons import Lora

_OTHER_LYCORIS = (".oft_blocks", ".oft_diag", ".on_input", ".a1.weight")


def find_loras(
    settings: Settings, family: Family, resolver: FileResolver
) -> tuple[tuple[Path, float], ...]:
    """Returns each LoRA's file, and the weight at which to merge it."""
    found = []
    for lora in settings.lora or ():
        with load_errors(f"the LoRA {lora.source}", ModelProblem.CANNOT_LOAD_LORA):
            file = resolver.file(lora.source)
            _check_header(file)
        weight = lora.weight if settings.preset == "none" else _weight(lora, family)
        found.append((file, weight))
    return tuple(found)


def _check_header(file: Path) -> None:
    if file.suffix != ".safetensors":
        return
    header = read_header(file)
    if not header.is_lora:
        raise StoryloomError(
            "it is not a plain LoRA, a LoHa or a LoKr. It may be a checkpoint or an embedding"
        )
    if any(key.endswith(_OTHER_LYCORIS) for key in header.shapes):
        raise StoryloomError("it is an OFT, IA3 or GLoRA. Of LyCORIS, only LoHa and LoKr are read")
    if any(key.endswith(".magnitude") for key in header.shapes):
        raise StoryloomError(
            "it is a DoRA whose magnitudes are in a form that cannot be read",
            AddonProblem.LORA_NOT_READ_WHOLE,
        )


def _weight(lora: Lora, family: Family) -> float:
    name = short_name(lora.source)
    for preset in family.presets.values():
        if preset.lora_weight is None or not is_lora_of(preset, name):
            continue
        # A project stores a weight that was left out as 1, so a 1 that was typed counts the same.
        if lora.weight == 1:
            return preset.lora_weight
        if lora.weight > 2 * preset.lora_weight:
            usual = f"{name}:{preset.lora_weight}"
            sentence = f"The makers use this LoRA at a lower weight than {lora.weight:g}: {usual}"
            warn(sentence, where=at_setting("lora"))
    return lora.weight
