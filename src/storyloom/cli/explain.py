"""The commands that say what would be drawn, and how."""

from storyloom.cli import options, screen


def check(
    file: options.StoryFile = None,
    character: options.Character = None,
    scene: options.Scenes = None,
    model: options.Model = None,
    method: options.Method = None,
    changes: options.Changes = None,
    negative: options.Negative = None,
) -> None:
    """Show each scene's exact prompt, tokens and window. Loads no weights."""
    story = options.story_from(
        file, character, scene, changes, model=model, method=method, negative=negative
    )

    from storyloom.backbones.source import DEFAULT_MODEL, locate
    from storyloom.conditioning.plan import plan
    from storyloom.methods import DEFAULT_METHOD

    source = locate(story.settings.model or DEFAULT_MODEL)
    shots = plan(story, story.settings, source.card, story.settings.chosen_method())
    sampling = shots[0].sampling
    screen.say(
        f"{source.name}, {story.settings.method or DEFAULT_METHOD}, seed {sampling.seed}, "
        f"{sampling.steps} steps, guidance {sampling.guidance:g}, "
        f"{sampling.width}x{sampling.height}"
    )
    if sampling.negative:
        screen.say(f"negative: {sampling.negative}")
    for index, shot in enumerate(shots):
        first = index - shot.target + 1
        last = first + len(shot.prompt.scenes) - 1
        screen.say(f"\n{story.label(index)}", "bold")
        screen.say(f"  prompt: {shot.prompt.text}")
        screen.say(f"  window: {'this scene' if first == last else f'scenes {first} to {last}'}")
        counts = (
            f"{t.count(shot.prompt.text)} of {t.limit} (character {t.count(shot.prompt.identity)}, "
            f"this scene {t.count(shot.prompt.scenes[shot.target])})"
            for t in source.card.tokenizers
        )
        screen.say(f"  tokens: {'; second encoder '.join(dict.fromkeys(counts))}")


def methods() -> None:
    """List the methods, and the fields that --set can change."""
    from typing import get_args

    from storyloom.methods.method import DEFAULT_METHOD, FIELDS, PRESETS, STEPS

    screen.say("Methods, for --method:", "bold")
    for name, (method, summary) in PRESETS.items():
        screen.say(f"  {name:20}{summary}{' The default.' * (name == DEFAULT_METHOD)}")
        changed = method.model_dump(exclude_defaults=True)
        settings = [f"{k}={'on' if k in STEPS else v}" for k, v in changed.items()]
        settings += [f"{s}.{k}={v}" for s in STEPS for k, v in changed.get(s, {}).items()]
        if settings:
            screen.say(f"  {'':20}{' '.join(settings)}", "dim")
    screen.say("\nFields, for --set FIELD=VALUE. The first value is the default:", "bold")
    for key, field in FIELDS.items():
        values = ("off", "on") if key in STEPS else get_args(field.annotation) or (field.default,)
        screen.say(f"  {key + '=' + '|'.join(map(str, values)):38}{field.description}")
