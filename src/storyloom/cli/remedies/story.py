"""What to do on the command line about problems with a story file."""

from storyloom.errors import Kind
from storyloom.story.problems import StoryProblem

REMEDIES: dict[Kind, str] = {
    StoryProblem.NEEDS_IMPORT: "To make a story file of it, run: storyloom import {quoted_file}",
    StoryProblem.MAY_NEED_IMPORT: "If this is a manuscript, run: storyloom import {quoted_file}",
    StoryProblem.ONLY_ONE_STORY: "Leave out --story.",
    StoryProblem.STORY_NOT_CHOSEN: "Give your choice with --story.",
    StoryProblem.KEY_IS_NO_LANGUAGE: "If it is part of your text, put the whole text in quotes.",
    StoryProblem.NO_STORY_LANGUAGE: "Say which they are in, as in `language: en`.",
}
