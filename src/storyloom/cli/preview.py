"""The commands that say what would be drawn, and how."""

from typing import TYPE_CHECKING

from storyloom.cli import options, screen
from storyloom.cli.flags import takes_settings
from storyloom.errors import listed

if TYPE_CHECKING:
    from storyloom.story import Settings


@takes_settings()
def check(
    file: options.StoryFile = None,
    choice: options.Choice = None,
    character: options.Character = None,
    scene: options.Scenes = None,
    *,
    flags: "Settings",
) -> None:
    """Show each scene's exact prompt, tokens and window. Loads no weights."""
    story = options.flagged(options.story_from(file, choice, character, scene), flags)

    from storyloom.conditioning.plan import window_numbers
    from storyloom.methods import DEFAULT_METHOD

    artist = options.artist_for(story, None, None)
    source, shots = artist.source, artist.plan(story)
    sampling = shots[0].sampling
    screen.say(
        f"{story.settings.model_name}, {story.settings.method or DEFAULT_METHOD}, "
        f"{sampling.steps} steps, guidance {sampling.guidance:g}, "
        f"{sampling.width}x{sampling.height}"
    )
    windows = window_numbers(story, shots)
    for index, shot in enumerate(shots):
        window = windows[index]
        screen.say(f"\n{story.label(index)}", "bold")
        screen.say(f"  cast: {', '.join(story.stagings[index].cast) or 'nobody'}")
        screen.say(f"  seed: {shot.sampling.seed}")
        if shot.sampling.negative:
            screen.say(f"  negative: {shot.sampling.negative}")
        screen.say(f"  prompt: {shot.prompt.text}")
        screen.say(f"  window: {'scenes' if window[1:] else 'scene'} {listed(window, 100)}")
        counts = (
            f"{t.count(shot.prompt.text)} of {t.limit} (character {t.count(shot.prompt.identity)}, "
            f"this scene {t.count(shot.prompt.scenes[shot.target])})"
            for t in source.card.tokenizers
        )
        screen.say(f"  tokens: {'; second encoder '.join(dict.fromkeys(counts))}")


def methods() -> None:
    """List the methods, and the fields that --set can change."""
    from typing import get_args

    from storyloom.bench.rows import GROUPS
    from storyloom.methods.method import DEFAULT_METHOD, FIELDS, PRESETS, STEPS

    screen.say("Methods, for --method:", "bold")
    for name, (method, summary) in PRESETS.items():
        screen.say(f"  {name:20}{summary}{' The default.' * (name == DEFAULT_METHOD)}")
        changed = method.model_dump(exclude_defaults=True)
        settings = [f"{k}={'on' if k in STEPS else v}" for k, v in changed.items()]
        settings += [f"{s}.{k}={v}" for s in STEPS for k, v in changed.get(s, {}).items()]
        if settings:
            screen.say(f"  {'':20}{' '.join(settings)}", "dim")
    screen.say("\nGroups, for `bench --methods`:", "bold")
    for name, group in GROUPS.items():
        screen.say(f"  {name:20}{', '.join(dict.fromkeys(group))}")
    screen.say("\nFields, for --set FIELD=VALUE. The first value is the default:", "bold")
    for key, field in FIELDS.items():
        values = ("off", "on") if key in STEPS else get_args(field.annotation) or (field.default,)
        screen.say(f"  {key + '=' + '|'.join(map(str, values)):38}{field.description}")
