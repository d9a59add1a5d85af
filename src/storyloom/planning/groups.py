"""Groups the scenes that have the same cast."""

from collections import defaultdict

from storyloom.story import Story


def same_cast_groups(story: Story) -> list[list[int]]:
    """Groups of scenes that may share a prompt: they have one cast, described the same way."""
    groups = defaultdict(list)
    for index, resolved in enumerate(story.resolved_scenes):
        groups[resolved.cast, resolved.typed_descriptions].append(index)
    return list(groups.values())


def comparable_groups(story: Story) -> list[list[int]]:
    """The groups that have a cast and at least two scenes, so that likeness can be measured."""
    groups = same_cast_groups(story)
    return [group for group in groups if len(group) > 1 and story.resolved_scenes[group[0]].cast]


def takes_wanted(story: Story, best_of: int) -> list[int]:
    """How many takes each scene needs: `best_of`, or one if no scene can be compared with it."""
    comparable = {index for group in comparable_groups(story) for index in group}
    return [best_of if index in comparable else 1 for index in range(len(story.scenes))]
