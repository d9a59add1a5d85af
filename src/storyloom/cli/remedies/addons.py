"""What to do on the command line about problems with a LoRA or a sampler."""

from storyloom.backends.addon_problems import AddonProblem
from storyloom.errors import Kind

REMEDIES: dict[Kind, str] = {
    AddonProblem.LORA_NOT_READ_WHOLE: (
        "Check that it was made for this model, or give --lora a copy in another form."
    ),
    AddonProblem.USING_MAKERS_WEIGHT: (
        "For another weight, give --lora FILE:WEIGHT. For exactly 1, give --preset none."
    ),
    AddonProblem.SAMPLER_MISNAMED: "To use that, give --sampler '{sampler}'.",
}
