"""What to do on the page about problems with a project."""

from storyloom.errors import Kind
from storyloom.project.problems import ProjectProblem

REMEDIES: dict[Kind, str] = {
    ProjectProblem.NOT_EMPTY: "Open the studio on a new folder.",
    ProjectProblem.DAMAGED: "Close the studio, and run storyloom repair on the folder.",
    ProjectProblem.UNPLACED: "Undo that edit of the story file, or let the picture go.",
    ProjectProblem.SCRIPT_CHANGED: "If it still fits, press “It still fits” on its card.",
    ProjectProblem.LOST_TAKE: "Put the file back, or unlock the picture and choose another take.",
    ProjectProblem.RETOUCH_OF_LOCKED: "To show the retouch, unlock the scene and click that take.",
    ProjectProblem.NOT_DRAWN: "Press Draw first.",
    ProjectProblem.TOO_LARGE: "Choose a smaller page.",
}
