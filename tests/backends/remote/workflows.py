"""Workflows for the tests of ComfyUI, and a short way to draw with one."""

import json

from PIL import Image

from storyloom import Story
from storyloom.backends.backend import Options
from storyloom.backends.remote.workflows.workflow import KLEIN_FILE
from storyloom.drawing.runner import Runner
from storyloom.story import Settings


def node(kind, title="", **inputs):
    return {"class_type": kind, "inputs": inputs, "_meta": {"title": title or kind}}


def klein():
    return json.loads(KLEIN_FILE.read_text())


def qwen():
    """It is wired as Qwen-Image-Edit's template is, and loads the same files as klein."""
    loaders = {key: value for key, value in klein().items() if key in ("1", "2", "3")}
    pictures = {"image3": ["a", 0], "image1": ["scaled", 0], "image2": ["b", 0]}
    shared = {"clip": ["2", 0], "vae": ["3", 0], **pictures}
    method = {"reference_latents_method": "index_timestep_zero"}
    return loaders | {
        **{key: node("LoadImage", image="example.png") for key in "abc"},
        "scaled": node("FluxKontextImageScale", image=["c", 0]),
        "words": node("PrimitiveStringMultiline", value="a cat"),
        "no": node("TextEncodeQwenImageEditPlus", prompt="blurry", **shared),
        "yes": node("TextEncodeQwenImageEditPlus", prompt=["words", 0], **shared),
        "no2": node("FluxKontextMultiReferenceLatentMethod", conditioning=["no", 0], **method),
        "yes2": node("FluxKontextMultiReferenceLatentMethod", conditioning=["yes", 0], **method),
        "latent": node("VAEEncode", pixels=["scaled", 0], vae=["3", 0]),
        "steps": node("PrimitiveInt", value=2),
        "sampler": node(
            "KSampler",
            model=["1", 0],
            positive=["yes2", 0],
            negative=["no2", 0],
            latent_image=["latent", 0],
            seed=0,
            steps=["steps", 0],
            cfg=4.0,
            sampler_name="euler",
            scheduler="simple",
            denoise=1.0,
        ),
        "decoded": node("VAEDecode", samples=["sampler", 0], vae=["3", 0]),
        "save": node("SaveImage", images=["decoded", 0], filename_prefix="ComfyUI"),
    }


def saved(folder, workflow):
    """Returns the model's name."""
    file = folder / "flow.json"
    file.write_text(json.dumps(workflow))
    return f"comfyui:{file}"


def planned(address, model, prompt="waving", **settings):
    """Returns the back end, and the shot of a scene."""
    story = Story.of("a fox", [prompt])
    story = story.model_copy(update={"settings": Settings(model=model, **settings)})
    runner = Runner.open(story.settings, Options(server=address))
    return runner.backend, runner.plan(story).scene_shots[0]


def draw(backend, shot, colours=()):
    """Draws the shot from a plain picture of each colour."""
    pictures = {colour: Image.new("RGB", (32, 32), colour) for colour in colours}
    shot = shot.model_copy(update={"images": tuple(colours)})
    backend.start([shot], [])
    return backend.draw(shot, pictures, lambda *_: None).image
