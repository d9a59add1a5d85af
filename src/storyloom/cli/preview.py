"""The commands that show what would be drawn, and list the methods."""

from typing import TYPE_CHECKING, get_args

from storyloom.cli import console, options
from storyloom.cli.flags import Flags, takes_settings
from storyloom.errors import StoryloomError, listed, warn

if TYPE_CHECKING:
    from storyloom.backends.diffusers.text.token_rows import TokenRows
    from storyloom.planning.shot import Shot


@takes_settings()
def check(
    file: options.StoryOrProject = None,
    choice: options.Choice = None,
    character: options.Character = None,
    scene: options.Scenes = None,
    *,
    flags: Flags,
) -> None:
    """Show each scene's exact prompt, tokens and window. Loads no weights."""
    from storyloom.methods.method import name_on_model

    recorded = None
    if file and file.is_dir():
        from storyloom.project.request import DrawRequest

        if choice or character or scene:
            raise StoryloomError("A project folder takes no --story, --character or --scene.")
        request = DrawRequest.for_project(file, flags)
        story = options.story_with_flags(request.story, request.flags, request.random_seed)
        recorded = request.recorded_model
    else:
        story = options.story_with_flags(options.story_from(file, choice, character, scene), flags)

    from storyloom.planning.plan import window_numbers
    from storyloom.planning.portraits import Portraits, open_given
    from storyloom.planning.prompt import Prompt

    runner = options.runner_for(story, None, None, recorded)
    spec, shots = runner.spec, runner.plan(story)
    sampling, method = shots[0].sampling, shots[0].method
    portraits = Portraits(story, method, spec.defaults)
    open_given(portraits.by_id.values())
    console.say(
        f"{story.settings.model_name}, "
        f"{name_on_model(story.settings.method, spec.defaults.method)}, "
        f"{sampling.steps} steps, guidance {sampling.guidance:g}, "
        f"{sampling.width}x{sampling.height}"
        + (f", clip skip {sampling.clip_skip}" if sampling.clip_skip else "")
    )

    def show_prompt(which: int | str, shot: "Shot") -> None:
        console.say(f"  seed: {shot.sampling.seed}")
        if shot.sampling.negative:
            console.say(f"  negative: {shot.sampling.negative}")
            _show_reading(spec.token_rows(Prompt(identity=shot.sampling.negative))[0])
        for number, portrait in enumerate(portraits.inputs(which) if method.reference else (), 1):
            console.say(f"  image {number}: {portrait.label} ({portrait.file or 'drawn'})")
        console.say(f"  prompt: {shot.prompt.text}")
        _show_reading(spec.token_rows(shot.prompt)[0])

    for portrait in portraits.to_draw.values() if method.reference else ():
        console.say(f"\n{portrait.label}", "bold")
        show_prompt(portrait.id, runner.portrait_shot(portraits, portrait))
    windows = window_numbers(story, shots)
    for index, shot in enumerate(shots):
        window = windows[index]
        console.say(f"\n{story.label(index)}", "bold")
        console.say(f"  cast: {', '.join(story.resolved_scenes[index].cast) or 'nobody'}")
        show_prompt(index, shot)
        if not method.reference:
            console.say(f"  window: {'scenes' if window[1:] else 'scene'} {listed(window, 100)}")
        counts = dict.fromkeys(
            _token_counts(layout, shot) for layout in spec.token_rows(shot.prompt)
        )
        console.say(f"  tokens: {'; second encoder '.join(counts)}")


def _show_reading(layout: "TokenRows") -> None:
    """Shows the chunks and weights, if the encoder does not get the text as it was typed."""
    chunks = layout.chunks
    if chunks[1:]:
        for number, (chunk, count) in enumerate(zip(chunks, layout.counts, strict=True), 1):
            console.say(f"    chunk {number} ({count} tokens): {chunk.text}")
    elif chunks[0].text != layout.prompt.text:
        console.say(f"    read as: {chunks[0].text}")
    stretches = ((c.text[a:b].strip(), weight) for c in chunks for a, b, weight in c.weighted())
    if weights := [f"{text} {weight:.3g}" for text, weight in stretches if text]:
        console.say(f"    weights: {'; '.join(weights)}")


def _token_counts(layout: "TokenRows", shot: "Shot") -> str:
    tokenizer, spans = layout.tokenizer, layout.spans
    identity, scene = (s.stop - s.start for s in (spans.identity, spans.scenes[shot.target]))
    opening = "opening" if shot.method.reference else "character"
    used, parts = sum(layout.counts), f"{opening} {identity}, this scene {scene}"
    if not tokenizer.is_chat_model:
        return f"{used} of {layout.capacity} ({parts})"
    template = tokenizer.length - tokenizer.limit
    return f"{used + template} of {tokenizer.length} (chat template {template}, {parts})"


def methods() -> None:
    """List the methods, and the fields that --set can change."""
    from storyloom.methods.method import (
        DEFAULT_METHOD,
        FIELDS,
        PORTRAITS,
        PRESETS,
        STEPS,
        method_names,
    )
    from storyloom.methods.plugin import PluginChoice
    from storyloom.research.bench.rows import BASELINES, GROUPS

    console.say("Methods, for --method:", "bold")
    for name, (method, summary) in PRESETS.items():
        console.say(f"  {name:20}{summary}{' The default.' * (name == DEFAULT_METHOD)}")
        changed = method.model_dump(exclude_defaults=True)
        settings = [f"{k}={'on' if k in STEPS else v}" for k, v in changed.items()]
        settings += [f"{s}.{k}={v}" for s in STEPS for k, v in changed.get(s, {}).items()]
        if settings:
            console.say(f"  {'':20}{' '.join(settings)}", "dim")
    console.say(f"  {PORTRAITS:20}reference on klein and Kontext, and anchor on SDXL and SD 1.5.")
    plugins = {}
    for name in method_names()[len(PRESETS) :]:
        try:
            plugins[name] = type(PluginChoice(name=name).load())
            console.say(f"  {name:20}{' '.join((plugins[name].__doc__ or '').split())}")
        except StoryloomError as error:
            warn(str(error))
    console.say(f"\nTrained methods, only for `bench --methods`: {', '.join(BASELINES)}")
    console.say("\nGroups, for `bench --methods`:", "bold")
    for name, group in GROUPS.items():
        console.say(f"  {name:20}{', '.join(dict.fromkeys(group))}")
    console.say("\nFields, for --set FIELD=VALUE. The first value is the default:", "bold")
    plugin_fields = {f"{n}.{k}": f for n, p in plugins.items() for k, f in p.model_fields.items()}
    for key, field in (FIELDS | plugin_fields).items():
        values = ("off", "on") if key in STEPS else get_args(field.annotation) or (field.default,)
        console.say(f"  {key + '=' + '|'.join(map(str, values)):38}{field.description or ''}")
