"""What to do on the command line about problems with importing."""

from storyloom.errors import Kind
from storyloom.importing.problems import ImportProblem

REMEDIES: dict[Kind, str] = {
    ImportProblem.PAGES_NOT_FOR_KIND: "Leave out --pages, or give --kind prose.",
    ImportProblem.TOO_MANY_PAGES: "Give --pages N.",
    ImportProblem.NO_SCENES: "If it is another kind of file, give --kind.",
    ImportProblem.SERVER_ADDRESS: "Check --llm.",
    ImportProblem.SERVER_REFUSED: "Check --llm and --llm-model.",
    ImportProblem.SERVER_TIMEOUT: "Give a longer --llm-timeout.",
}
