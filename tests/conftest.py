import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

# Tests stay off the real hub, but for the one download that asks with this. Parallel workers
# inherit what is set here, so the user's own choice is kept under another name.
_chosen = os.environ.setdefault("USERS_HF_HUB_OFFLINE", os.environ.get("HF_HUB_OFFLINE", "0"))
ONLINE = os.environ | {"HF_HUB_OFFLINE": _chosen}
os.environ["HF_HUB_OFFLINE"] = "1"
# And Ray stays on loopback.
os.environ |= {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_USAGE_STATS_ENABLED": "0"}

import pytest
from hypothesis import settings

from storyloom import StoryPipeline
from storyloom.backbones.loading.source import locate
from storyloom.cli import main
from storyloom.story import Settings
from tests.author import Author

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    folder = Path(os.environ.get("STORYLOOM_SHARED") or Path(__file__).parents[2] / "shared")
    if not (folder / "architectures").is_dir():
        pytest.skip(
            "needs other people's files: set STORYLOOM_SHARED, see docs/developers/development.md"
        )
    return folder.resolve()


@pytest.fixture(scope="session")
def sdxl_spec(shared):
    """SDXL's real tokenizers and sizes."""
    return locate(Settings(model=str(shared / "architectures/sdxl"))).spec


@pytest.fixture(scope="session")
def builtin():
    pipe = StoryPipeline.from_pretrained("builtin", dtype="float32")
    pipe.pipeline.set_progress_bar_config(disable=True)
    return pipe


@pytest.fixture(scope="session")
def dinov2():
    """Puts the real DINOv2 in the hub's cache."""
    program = (
        "from huggingface_hub import snapshot_download as get;"
        "get('facebook/dinov2-small', allow_patterns=['*.json', '*.safetensors'])"
    )
    if subprocess.run([sys.executable, "-c", program], env=ONLINE, capture_output=True).returncode:
        pytest.skip("needs facebook/dinov2-small, which could not be downloaded")


@dataclass
class Run:
    code: int
    out: str
    err: str


@pytest.fixture
def storyloom(capsys, monkeypatch, tmp_path):
    """Runs the command line in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["storyloom", *map(str, arguments)])
        capsys.readouterr()
        with pytest.raises(SystemExit) as stopped:
            main()
        return Run(stopped.value.code, *capsys.readouterr())

    return run


@pytest.fixture
def author(storyloom):
    return Author(storyloom)
