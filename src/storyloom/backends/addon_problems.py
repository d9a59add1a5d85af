"""The kinds of problem with a LoRA or a sampler for which front ends have remedies."""

from enum import auto

from storyloom.errors import Kind


class AddonProblem(Kind):
    LORA_NOT_READ_WHOLE = auto()
    """Merging only the part that can be read would not give the LoRA's look."""
    USING_MAKERS_WEIGHT = auto()
    """Nothing is wrong: the back end says what it has chosen."""
    SAMPLER_MISNAMED = auto()
    """It has `sampler`, the true name of what that name once drew with."""
