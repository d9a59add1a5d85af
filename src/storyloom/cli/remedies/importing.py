"""What to do on the command line about problems with importing."""

from storyloom.errors import Kind
from storyloom.importing.problems import ImportProblem

REMEDIES: dict[Kind, str] = {
    ImportProblem.PAGES_NOT_FOR_KIND: "Leave out --pages, or give --kind prose.",
    ImportProblem.TOO_MANY_PAGES: "Give --pages N.",
    ImportProblem.NO_SCENES: "If it is another kind of file, give --kind.",
    ImportProblem.NO_HEADINGS: "If it is another kind of file, give --kind.",
    ImportProblem.SERVER_ADDRESS: "Check --llm, and any --server.",
    ImportProblem.SERVER_REFUSED: "Check --llm, and any --llm-model or --server.",
    ImportProblem.SERVER_TIMEOUT: "If the model is slow, give a longer --llm-timeout.",
    ImportProblem.SERVER_KEY: "Put it in {variable}.",
    ImportProblem.LEFT_AS_WRITTEN: "To have one proposed, delete it, and run this again.",
}
