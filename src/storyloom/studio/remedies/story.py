"""What to do on the page about problems with a story file."""

from storyloom.errors import Kind
from storyloom.story.problems import StoryProblem

REMEDIES: dict[Kind, str] = {
    StoryProblem.NO_DESCRIPTION: "Say how this looks.",
    StoryProblem.UNKNOWN_CHARACTER: "First say how {name} looks.",
    StoryProblem.TEXT_BOX_UNUSED: "Under More, set the place of the words to Automatic.",
    StoryProblem.NO_STORY_LANGUAGE: "Set the story's language in Settings.",
}
