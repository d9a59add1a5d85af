"""What to do on the command line about problems with importing into a story file."""

from storyloom.errors import Kind
from storyloom.story.editing.problems import EditingProblem

REMEDIES: dict[Kind, str] = {
    EditingProblem.NOT_YAML: "Give another --out.",
    EditingProblem.UNKNOWN_KIND: "Change --kind, or leave it out.",
    EditingProblem.ANOTHER_WORK: "To keep the story as it is, give another --out.",
    EditingProblem.CANNOT_UPDATE: "Give another --out.",
    EditingProblem.UNDESCRIBED: "Describe each under `characters`.",
    EditingProblem.NO_CHARACTERS: "Add them under `characters`.",
    EditingProblem.GUESSES: "Each is marked in the story, as `guessed` or `proposed`.",
}
