"""What to do on the command line about problems with finding, loading and running a model."""

from storyloom.backends.problems import ModelProblem
from storyloom.errors import Kind

_OR_ANOTHER = "Or choose another with --{option}."
_INSTALL_TORCH = (
    "To install another build, run `pip uninstall torch`, then the command from "
    "https://pytorch.org/get-started/locally/."
)

REMEDIES: dict[Kind, str] = {
    ModelProblem.CANNOT_LOAD_MODEL: (
        "Choose another with --model: a hub id, a folder, a .safetensors file, or builtin."
    ),
    ModelProblem.CANNOT_LOAD_CONFIGS: (
        "Offline, give --config a diffusers folder of the same family; it needs no weights."
    ),
    ModelProblem.CANNOT_LOAD_COMPONENT: "Give --config a folder that has it.",
    ModelProblem.CANNOT_LOAD_VAE: "Choose another with --vae.",
    ModelProblem.CANNOT_LOAD_LORA: (
        "Check that it was made for this model, or choose another with --lora."
    ),
    ModelProblem.CANNOT_LOAD_EMBEDDING: "Change --embedding.",
    ModelProblem.CANNOT_LOAD_CONTROLNET: "Choose another with --controlnet.",
    ModelProblem.CANNOT_LOAD_IP_ADAPTER: "Choose another with --ip-adapter.",
    ModelProblem.CANNOT_LOAD_UPSCALER: "Choose another with --upscaler.",
    ModelProblem.GATED: f"To log in, run `hf auth login`. {_OR_ANOTHER}",
    ModelProblem.NOT_ON_HUB: f"If it is private, run `hf auth login`. {_OR_ANOTHER}",
    ModelProblem.NO_SUCH_REVISION: f"Check --revision. {_OR_ANOTHER}",
    ModelProblem.HUB_REFUSED: (
        "Choose another with --{option}. With --model builtin, no model is downloaded."
    ),
    ModelProblem.OFFLINE: (
        "Check the connection, or give --{option} a folder or a .safetensors file on this "
        "computer. With --model builtin, no model is downloaded."
    ),
    ModelProblem.DISK_FULL: "To keep downloads on another disk, set HF_HOME to a folder there.",
    ModelProblem.MODEL_IS_A_LORA: (
        "Give it to --lora, and give --model the model that it was made for."
    ),
    ModelProblem.NOT_A_CHECKPOINT: (
        "It may be for --vae or --embedding. Choose another with --model."
    ),
    ModelProblem.UNKNOWN_KLEIN_SIZE: "Give --config its diffusers folder.",
    ModelProblem.WRONG_CONFIGS: "Change --config.",
    ModelProblem.NOT_PLAYGROUND: "Change --config, or use --preset none.",
    ModelProblem.SETTING_NOT_FOR_MODEL: "Leave out --{option}, or choose another --model.",
    ModelProblem.USING_PRESET: "To draw without it: --preset none",
    ModelProblem.UNKNOWN_PRESET: "Give one of those to --preset.",
    ModelProblem.PRESET_UNCLEAR: "If it is, give --preset {preset}. If not, give --preset none.",
    ModelProblem.SAMPLER_NOT_FOR_MODEL: "Change --sampler.",
    ModelProblem.SAMPLER_FAILS: "Try --sampler Euler.",
    ModelProblem.STEPS_NOT_FOR_MODEL: "Change --steps.",
    ModelProblem.CLIP_SKIP_TOO_HIGH: "Change --clip-skip.",
    ModelProblem.UNKNOWN_DEVICE: "Give one of those to --device.",
    ModelProblem.UNKNOWN_DTYPE: "Change --dtype.",
    ModelProblem.NEEDS_ANOTHER_TORCH: _INSTALL_TORCH,
    ModelProblem.CHOSEN_CARD_NEEDS_ANOTHER_TORCH: f"{_INSTALL_TORCH} Or use --device cpu.",
    ModelProblem.CHOSEN_CARD_FAILS: "To draw without it, use --device cpu.",
    ModelProblem.SLOW_ON_CPU: (
        "Press Ctrl-C to stop; use a GPU, fewer --steps, or --model builtin for a quick look."
    ),
    ModelProblem.OFFLOAD_NEEDS_GPU: "On the CPU, try --memory tiled.",
    ModelProblem.INT8_NOT_FOR_MODEL: "Try --memory offload.",
    ModelProblem.INT8_WOULD_FIT: "To use it, give --memory int8.",
    ModelProblem.SHORT_OF_MEMORY: "To see what a model needs: storyloom doctor --model MODEL",
    ModelProblem.SHORT_OF_MEMORY_IN_FLOAT32: "With --dtype bfloat16 it takes half as much.",
    ModelProblem.NO_GPU_AND_NO_MODEL: (
        "\n  For a quick look, with no download: add --model builtin, or run `storyloom demo`"
        "\n  For real pictures, with a service's key: add --model openrouter:AUTHOR/MODEL"
        "\n  To go on with SDXL anyway: add --model {model}"
        "\n  To see what this computer can run: storyloom doctor"
    ),
    ModelProblem.NO_MEMORY_TO_LOAD: "Or use --memory offload.",
    ModelProblem.NO_SPACE_FOR_LEADS: "Or use --fast or --method anchor.",
    ModelProblem.COMPILE_FAILED: "Install them, or draw with --no-compile.",
    ModelProblem.PROMPT_OVERFLOWED: "Or use milder --set values, or --dtype float32.",
    ModelProblem.PICTURE_IS_NAN: "Try --dtype float32, or another --vae.",
}
