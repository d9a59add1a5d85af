"""The real download path, against a small hub on this machine."""

import hashlib
import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

import pytest
import torch

from storyloom.story.settings import DEFAULT_MODEL
from tests.tiny import tiny_sdxl

COMMIT = "1" * 40
REFUSALS = {
    "some/gated": (403, "GatedRepo"),
    "some/refused": (403, ""),
    "some/typo": (404, "RepoNotFound"),
}


class Hub(BaseHTTPRequestHandler):
    def do_GET(self):
        path, files = unquote(urlsplit(self.path).path), self.server.files
        for repo, (status, code) in REFUSALS.items():
            if repo in path:
                return self.answer(status, b"{}", {"X-Error-Code": code})
        if "/resolve/" in path:
            name = path.split("/", 5)[5]
            if name not in files:
                return self.answer(404, b"{}", {"X-Error-Code": "EntryNotFound"})
            if self.command == "GET":
                self.server.sent.append(name)
            return self.answer(200, files[name], {"ETag": digest(files[name])})
        if "/tree/" in path:
            listing = [
                {"type": "file", "path": name, "size": len(data), "oid": digest(data)}
                for name, data in files.items()
            ]
        else:
            siblings = [{"rfilename": name} for name in files]
            listing = {"id": DEFAULT_MODEL, "sha": COMMIT, "siblings": siblings}
        return self.answer(200, json.dumps(listing).encode(), {})

    do_HEAD = do_GET

    def answer(self, status, body, headers):
        self.send_response(status)
        for name, value in {
            "Content-Length": len(body),
            "X-Repo-Commit": COMMIT,
            **headers,
        }.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def log_message(self, *_):
        pass


def digest(data):
    return hashlib.sha1(data).hexdigest()


@pytest.fixture
def hub(tmp_path):
    """Serves a model with both kinds of weights, as SDXL's repository does."""
    folder = tmp_path / "served"
    tiny_sdxl().save_pretrained(folder)
    tiny_sdxl().to(dtype=torch.float16).save_pretrained(folder, variant="fp16")
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.files = {
            f.relative_to(folder).as_posix(): f.read_bytes() for f in folder.rglob("*.*")
        }
        server.sent = []
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def run(hub, tmp_path):
    environment = {name: value for name, value in os.environ.items() if not name.startswith("HF_")}
    environment["HF_ENDPOINT"] = f"http://127.0.0.1:{hub.server_port}"
    environment["HF_HOME"] = str(tmp_path / "cache")

    def run(*arguments):
        story = ["--character", "a fox", "--scene", "at home"]
        command = [sys.executable, "-m", "storyloom", *arguments, *story]
        return subprocess.run(
            command, env=environment, cwd=tmp_path, capture_output=True, text=True
        )

    return run


def test_the_default_model_downloads_only_what_it_needs_then_works_offline(hub, run, tmp_path):
    assert run("check").returncode == 0
    assert not [name for name in hub.sent if name.endswith(".safetensors")]

    half = ["draw", "--steps", "1", "--dtype", "float16"]
    online = run(*half, "--out", "online")
    assert online.returncode == 0, online.stderr
    weights = [name for name in hub.sent if name.endswith(".safetensors")]
    assert [".fp16." in name for name in weights] == [True] * 4

    hub.shutdown()
    hub.server_close()
    offline = run(*half, "--out", "offline")
    assert offline.returncode == 0, offline.stderr
    [first], [second] = ((tmp_path / out / "frames").iterdir() for out in ("online", "offline"))
    assert first.read_bytes() == second.read_bytes()
    assert "cannot be reached" in run("check", "--model", "some/other").stderr


@pytest.mark.parametrize(
    ("model", "why"),
    [("some/gated", "it is gated"), ("some/typo", "no such model"), ("some/refused", "HTTP 403")],
)
def test_a_refusal_is_one_line(run, model, why):
    result = run("draw", "--model", model)
    [line] = result.stderr.splitlines()
    assert result.returncode == 1
    assert why in line
    assert "--model" in line
