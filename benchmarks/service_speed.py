"""Times a story drawn through a server on this computer that takes 2 s for each picture.

Run `python -m benchmarks.service_speed`. The server answers as OpenAI does, with a 1024x1024
PNG that is as hard to compress as a photograph.
"""

import base64
import io
import json
import math
import tempfile
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread

from PIL import Image

from benchmarks.process_memory import time_and_peak

SCENES = 32
JOBS = 8
SECONDS = 2
RUNS = 3


def grainy_picture() -> bytes:
    channels = []
    for _ in range(3):
        shapes = Image.effect_noise((32, 32), 90).resize((1024, 1024), Image.Resampling.BICUBIC)
        channels.append(Image.blend(shapes, Image.effect_noise((1024, 1024), 12), 0.25))
    stream = io.BytesIO()
    Image.merge("RGB", channels).save(stream, "PNG")
    return stream.getvalue()


class SlowServer(ThreadingHTTPServer):
    request_queue_size = 64
    reply = b""
    first_request = math.inf


class Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        SlowServer.first_request = min(SlowServer.first_request, time.time())
        self.rfile.read(int(self.headers["Content-Length"]))
        time.sleep(SECONDS)
        self.send_response(200)
        self.send_header("Content-Length", str(len(SlowServer.reply)))
        self.end_headers()
        self.wfile.write(SlowServer.reply)

    def do_GET(self) -> None:
        self.send_error(404)

    def log_message(self, *_: object) -> None:
        pass


def main() -> None:
    picture = grainy_picture()
    encoded = base64.b64encode(picture).decode()
    SlowServer.reply = json.dumps({"created": 0, "data": [{"b64_json": encoded}]}).encode()
    server = SlowServer(("127.0.0.1", 0), Handler)
    Thread(target=server.serve_forever, daemon=True).start()
    story = {"characters": {"pip": "a red fox"}, "scenes": [f"on day {n}" for n in range(SCENES)]}
    command = ["draw", "story.json", "--model=openai:any", f"--jobs={JOBS}", "--yes"]
    command += ["--server", f"http://127.0.0.1:{server.server_port}"]
    least = SECONDS * (1 + math.ceil(SCENES / JOBS))  # the portrait comes first
    print(f"Each picture is {len(picture) / 1e6:.1f} MB. The least possible time is {least} s.")
    for _ in range(RUNS):
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "story.json").write_text(json.dumps(story))
            SlowServer.first_request = math.inf
            seconds, megabytes = time_and_peak(command, folder)
            last_saved = max(file.stat().st_mtime for file in Path(folder).glob("*/takes/*/*"))
        drawing = last_saved - SlowServer.first_request
        print(
            f"First request to last picture: {drawing:.1f} s ({drawing / least:.2f} x). "
            f"Whole command: {seconds:.1f} s ({seconds / least:.2f} x), {megabytes:.0f} MB."
        )


if __name__ == "__main__":
    main()
