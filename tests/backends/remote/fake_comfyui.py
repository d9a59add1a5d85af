"""A small stand-in for ComfyUI, for what a real one cannot be made to do at a chosen moment."""

import io
import json
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

from PIL import Image

from storyloom.backends.remote.workflows.pruning import NodeType
from tests.backends.remote.workflows import klein, qwen


def info(outputs=(), **required):
    inputs = {name: [kind] for name, kind in required.items()}
    return {"input": {"required": inputs}, "output": list(outputs), "python_module": "nodes"}


OBJECT_INFO = {entry["class_type"]: info() for entry in [*klein().values(), *qwen().values()]} | {
    "EmptyImage": info(["IMAGE"]),
    "GetImageSize": info(["INT", "INT"], image="IMAGE"),
    "ImageScale": info(["IMAGE"], image="IMAGE"),
    "FluxKontextImageScale": info(["IMAGE"], image="IMAGE"),
    "VAEEncode": info(["LATENT"], pixels="IMAGE", vae="VAE"),
    "VAEDecode": info(["IMAGE"], samples="LATENT", vae="VAE"),
    "KSampler": info(["LATENT"], latent_image="LATENT"),
    "SaveImage": info(images="IMAGE"),
    "ControlNetApply": info(["COND", "COND"], positive="COND", negative="COND", image="IMAGE"),
    "AddOn": info() | {"python_module": "custom_nodes.nodes"},
    "Partner": info() | {"python_module": "comfy_api_nodes.nodes_bfl", "api_node": True},
}
NODE_TYPES = {kind: NodeType(**entry) for kind, entry in OBJECT_INFO.items()}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.requests.append(f"{self.command} {self.path}")
        reply = self.server.answer(self.path, body)
        self.send_response(404 if reply is None else 200)
        self.end_headers()
        self.wfile.write(reply if isinstance(reply, bytes) else json.dumps(reply).encode())

    def do_POST(self):
        self.do_GET()

    def log_message(self, *_):
        pass


class FakeComfyUi(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.address = f"http://127.0.0.1:{self.server_port}"
        self.requests = []
        self.graphs = []
        self.queue = {"queue_running": [], "queue_pending": []}
        self.history = {"job": {"outputs": {"output": {"images": [{"filename": "x.png"}]}}}}
        self.on_submit = lambda: None

    def answer(self, path, body):
        match path.partition("?")[0].split("/")[1:]:
            case ["object_info", kind]:
                return {kind: OBJECT_INFO[kind]} if kind in OBJECT_INFO else {}
            case ["upload", "image"]:
                return {"name": "uploaded.png"}
            case ["prompt"]:
                self.graphs.append(json.loads(body)["prompt"])
                self.on_submit()
                return {"prompt_id": "job"}
            case ["queue"] | ["interrupt"]:
                return self.queue
            case ["history", _]:
                return self.history
            case ["view"]:
                picture = io.BytesIO()
                Image.new("RGB", (64, 64), "teal").save(picture, "PNG")
                return picture.getvalue()
        return None


@contextmanager
def serving():
    with FakeComfyUi() as server:
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
