"""What to do on the command line about problems with a story on a model."""

from storyloom.errors import Kind
from storyloom.planning.problems import PlanProblem

REMEDIES: dict[Kind, str] = {
    PlanProblem.UNSUPPORTED_METHOD: "Choose one with --method.",
    PlanProblem.UNSUPPORTED_SETTING: (
        "Remove it from the story. If it was a flag, leave it out and give --forget {setting}."
    ),
    PlanProblem.NEEDS_METHOD: "Use --method {method}.",
    PlanProblem.UNUSED_PORTRAIT: "Use --method {method}.",
    PlanProblem.NO_ADAPTER: "Choose another --model, or give --{flag} one that was made for it.",
    PlanProblem.GUESSES_REMAIN: (
        "Each is marked `guessed` or `proposed`: edit it, or delete its mark if it is right."
    ),
    PlanProblem.STRANGER: "Describe them under `characters`.",
    PlanProblem.DOUBTFUL_CAST: (
        "To leave them out, give the scene `cast: [{without}]`. To keep them, `cast: [{whole}]`."
    ),
    PlanProblem.NOBODY_NAMED: (
        "Name them or list them under cast. If you meant it, cast nobody: `cast: []`."
    ),
    PlanProblem.NEEDS_MASK: "Give --mask, a picture that is white where this one should change.",
    PlanProblem.TAKES_NO_MASK: "Leave out --mask, and give an instruction.",
    PlanProblem.RESIZED_FIX: "To keep its size and detail, give --mask.",
    PlanProblem.LORA_IN_PROMPT: "To use a LoRA, give --lora FILE:WEIGHT.",
    PlanProblem.EMBEDDING_IN_PROMPT: (
        "To use an embedding, give --embedding FILE and write its word."
    ),
}
