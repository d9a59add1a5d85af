"""A chat server on this computer, which answers as a test tells it to."""

import base64
import io

from PIL import Image

from tests.image_server import ImageServer

LOOKER = "test/looker"
QUESTION_PRICE = 0.001


def completion(content, finish_reason="stop", cost=QUESTION_PRICE, **message):
    """A whole reply. `message` adds fields such as `refusal` or `reasoning_content`."""
    usage = {"prompt_tokens": 90, "completion_tokens": 2, "total_tokens": 92}
    if cost is not None:
        usage["cost"] = cost
    choice = {
        "index": 0,
        "finish_reason": finish_reason,
        "message": {"role": "assistant", "content": content, **message},
    }
    body = {"id": "1", "object": "chat.completion", "created": 0, "model": LOOKER}
    return 200, {}, body | {"choices": [choice], "usage": usage}


def failure(status, message, **more):
    return status, {"Retry-After": 0}, {"error": {"message": message, **more}}


def words_in(request):
    content = request.fields["messages"][-1]["content"]
    if isinstance(content, str):
        return content
    return " ".join(part["text"] for part in content if part["type"] == "text")


def pictures_in(request):
    content = request.fields["messages"][-1]["content"]
    urls = [part["image_url"]["url"] for part in content if part["type"] == "image_url"]
    return [Image.open(io.BytesIO(base64.b64decode(url.partition(",")[2]))) for url in urls]


class ChatServer(ImageServer):
    """Use it in a `with`. `reply(request)` returns the answer's text, or a whole reply.

    `owner` is whom it names as its model's owner, such as `vllm`.
    """

    def __init__(self, reply=lambda request: "Yes.", owner="someone", key=None):
        super().__init__(owner, key)
        self.models = {LOOKER: []}
        self.reply = reply

    @property
    def questions(self):
        return [request for request in self.requests if request.path == "/v1/chat/completions"]

    def answer(self, request):
        if request.path != "/v1/chat/completions":
            return super().answer(request)
        self.requests.append(request)
        if self.key and request.headers["Authorization"] != f"Bearer {self.key}":
            return failure(401, "Incorrect API key provided.")
        if request.fields["model"] != LOOKER:
            return failure(404, "The model does not exist.", code="model_not_found")
        reply = self.reply(request)
        return completion(reply) if isinstance(reply, str) else reply
