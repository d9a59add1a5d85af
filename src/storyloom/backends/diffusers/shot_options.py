"""Sets a pipeline up for one shot, and puts everything back afterwards."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from PIL import ImageOps

from storyloom.backends.diffusers.controlnet import applying_controlnet, load_controlnet
from storyloom.backends.diffusers.families import Family
from storyloom.backends.diffusers.ip_adapter import ip_adapter_inputs
from storyloom.backends.diffusers.loading.hub import load_errors
from storyloom.backends.diffusers.loading.memory import move_to_pipeline_device
from storyloom.backends.diffusers.loading.resolver import FileResolver
from storyloom.backends.diffusers.schedulers import using_sampler
from storyloom.backends.problems import ModelProblem
from storyloom.files.control_maps import open_map
from storyloom.files.pictures import open_in_srgb
from storyloom.files.sketches import sketch_map
from storyloom.planning.shot import AdapterInput, Shot


class ShotOptions:
    """Applies shots' options to a pipeline. It keeps one ControlNet, as each is half a UNet."""

    def __init__(self, pipe: Any, family: Family) -> None:
        self._pipe = pipe
        self._family = family
        self._controlnet: dict[str, Any] = {}

    @contextmanager
    def applied(
        self, shot: Shot, resolver: FileResolver, grid: tuple[int, int]
    ) -> Iterator[dict[str, Any]]:
        """Applies the shot's sampler, FreeU and adapters, and yields the arguments for them."""
        pipe = self._pipe
        sampling = shot.sampling
        with ExitStack() as undo:
            undo.callback(pipe.set_progress_bar_config, **progress_bar_config(pipe))
            pipe.set_progress_bar_config(disable=True)
            arguments = undo.enter_context(using_sampler(pipe, shot))
            if sampling.freeu:
                for block in pipe.unet.up_blocks:
                    for name, value in self._family.freeu.items():
                        undo.callback(setattr, block, name, getattr(block, name, None))
                        setattr(block, name, value)
            control = shot.control
            if control:
                size = (sampling.width, sampling.height)
                read = sketch_map if control.is_sketch else open_map
                picture = ImageOps.fit(read(_file(control, resolver)), size)
                controlnet = self._loaded_controlnet(control.model, resolver)
                undo.enter_context(applying_controlnet(pipe, controlnet, picture, control.weight))
            pictures = [open_in_srgb(_file(given, resolver)) for given in shot.references]
            try:
                adapter_inputs = ip_adapter_inputs(pipe, shot.references, pictures, grid)
                yield arguments | undo.enter_context(adapter_inputs)
            except BaseException:
                pipe.maybe_free_model_hooks()  # or an offloaded denoiser would stay on the GPU
                raise

    def _loaded_controlnet(self, digest: str, resolver: FileResolver) -> Any:
        if digest not in self._controlnet:
            self._controlnet.clear()
            location = resolver.digests.location(digest)
            with load_errors(f"the ControlNet {location}", ModelProblem.CANNOT_LOAD_CONTROLNET):
                model = load_controlnet(self._pipe, location, resolver)
            self._controlnet[digest] = move_to_pipeline_device(self._pipe, model)
        return self._controlnet[digest]


def progress_bar_config(pipe: Any) -> dict[str, Any]:
    """What the pipeline's owner gave to `set_progress_bar_config`."""
    return dict(getattr(pipe, "_progress_bar_config", {}))


def _file(given: AdapterInput, resolver: FileResolver) -> Path:
    return Path(resolver.digests.location(given.picture))
