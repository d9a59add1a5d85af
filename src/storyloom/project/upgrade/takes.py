"""Converts the record in an old take's PNG, as far as that can be done without its project."""

from typing import Any

from storyloom.project.inputs import UNKNOWN, Input, Inputs
from storyloom.project.recipe import Enlargement, Fix, Recipe, TakeRecord
from storyloom.project.upgrade import prompts
from storyloom.project.upgrade.methods import method_of, without_tracing

Data = dict[str, Any]
_MODEL_PARTS = {"config": "config", "VAE": "vae", "LoRAs": "lora", "embeddings": "embedding"}


def upgraded_record(data: Data) -> TakeRecord:
    if "added" in data:
        return TakeRecord()
    if "enlarged" in data:
        original = data["enlarged"]
        enlargement = Enlargement(
            take=original["take"],
            picture=original["picture"],
            width=data["width"],
            by=data["by"],
            strength=data.get("strength"),
        )
        return TakeRecord(recipe=_recipe(original.get("recipe")), enlargement=enlargement)
    if "parent" in data:
        parent = data["parent"]
        fix = Fix(take=parent["take"], picture=parent["picture"])
        return TakeRecord(recipe=_recipe(parent.get("recipe")), fix=fix)
    return TakeRecord(recipe=_recipe(data))


def is_old(recipe: Recipe) -> bool:
    return "fingerprint" in recipe.details


def inputs_of(shot: Data, fingerprint: Data) -> Inputs:
    """The effect of each input. What the user gave is unknown."""
    sampling = shot["sampling"]
    size = [sampling["width"], sampling["height"]]
    method = without_tracing(method_of(shot))
    effects = {
        "model": fingerprint["model"],
        "preset": fingerprint.get("reading"),
        "steps": sampling.get("draft_of", sampling["steps"]),
        "fast": sampling.get("fast", False),
        "freeu": sampling.get("freeu") or None,
        "size": size,
        "cast": UNKNOWN,
        "reference": [[given["picture"], given["weight"]] for given in shot["references"]] or None,
    }
    effects |= {name: sampling.get(name) for name in ("seed", "guidance", "negative", "sampler")}
    effects |= {name: fingerprint.get(part) for part, name in _MODEL_PARTS.items()}
    effects["clip_skip"] = sampling.get("clip_skip")
    if prompts.is_portrait(shot):
        effects["method"] = "reference" if "reference" in method else "anchor"
    else:
        effects |= {
            "prompt": UNKNOWN,
            "shot": shot.get("framing"),
            "method": method,
            "set": method,
            "scene_seed": sampling["seed"],
            "layout": size,
            "regions": _regions(shot),
        }
    if "control" in shot:
        control = shot["control"]
        effects["control"] = [control["picture"], control["weight"], "is_sketch" in control]
        effects["controlnet"] = UNKNOWN
    sharing = method.get("consistory") or method.get("storydiffusion") or {}
    return Inputs(
        opening=shot["prompt"]["identity"],
        words=prompts.words_of(shot),
        values={
            name: Input.of(UNKNOWN, effect)
            for name, effect in effects.items()
            if effect is not None
        },
        portraits={f"#{number}": digest for number, digest in enumerate(portrait_digests(shot), 1)},
        leads=tuple(inputs_of(lead, fingerprint) for lead in shot["leads"]),
        most_leads=sharing.get("anchors", 0),
        is_draft="draft_of" in sampling,
    )


def portrait_digests(shot: Data) -> list[str]:
    of_cast = [subject["portrait"] for subject in shot["cast"] if subject["portrait"]]
    return [*of_cast, *shot.get("images", ())]


def _recipe(data: Data | None) -> Recipe | None:
    if data is None:
        return None
    return Recipe(
        inputs=inputs_of(data["shot"], data["fingerprint"]),
        model=data["model"],
        is_retake="variation" in data["shot"],
        details=data,
    )


def _regions(shot: Data) -> list[Any]:
    if "reference" in shot["method"]:
        return prompts.positions_in(prompts.words_of(shot))
    placed = shot["cast"] if "anchor" in shot["method"] else shot["references"]
    return [entry["region"] for entry in placed]
