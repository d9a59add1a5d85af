"""What to do on the command line about problems with a project."""

from storyloom.errors import Kind
from storyloom.project.problems import ProjectProblem

REMEDIES: dict[Kind, str] = {
    ProjectProblem.NOT_EMPTY: "Choose a new or empty --out folder.",
    ProjectProblem.DAMAGED: "To rebuild it: storyloom repair {folder}",
    ProjectProblem.ANOTHER_STORY: "To use that story: storyloom draw {story} --out {folder}",
    ProjectProblem.STORY_LOST: "If you find it, run: storyloom draw STORY --out {folder}",
    ProjectProblem.UNPLACED: (
        "\n  To keep it: storyloom lock {folder} {argument} --from {key}"
        "\n  To release it: storyloom unlock {folder} {key}"
    ),
    ProjectProblem.SCRIPT_CHANGED: "If it still fits, `pick` or `lock` it. If not, `add` another.",
    ProjectProblem.LOST_TAKE: (
        "Put the file back, or `add` a copy of it from frames/ or edited/. "
        "To do without it, `unlock` that picture."
    ),
    ProjectProblem.RETOUCH_OF_LOCKED: "To show the retouch, `lock` the scene with --take {take}.",
    ProjectProblem.FRAME_IS_A_COPY: "To give a scene another's picture, use `storyloom add`.",
    ProjectProblem.NOT_DRAWN: "Run `storyloom draw {folder}` first.",
    ProjectProblem.NEEDS_UPSCALER: "For the full size, give --upscaler FILE.",
    ProjectProblem.STILL_DOUBTFUL: "Look at it, and `pick`, `retake` or `fix` it if you agree.",
    ProjectProblem.TOO_LARGE: "Give a smaller --page or --dpi.",
}
