"""What to do on the page about problems with importing."""

from storyloom.errors import Kind
from storyloom.importing.problems import ImportProblem

REMEDIES: dict[Kind, str] = {
    ImportProblem.PAGES_NOT_FOR_KIND: "Leave the number of pages empty.",
    ImportProblem.TOO_MANY_PAGES: "Give a number of pages.",
}
