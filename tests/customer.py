"""An author who draws through a test server that charges as OpenRouter does."""

from tests.author import Author
from tests.image_server import PAINTER

MODEL = f"openrouter:{PAINTER}"


class Customer(Author):
    def __init__(self, storyloom, server):
        super().__init__(storyloom)
        self.server = server

    def write(self, scenes, **more):
        settings = {"model": MODEL, "steps": None} | more.pop("settings", {})
        super().write(scenes, settings=settings, **more)

    def draw(self, scenes, *flags, **more):
        return super().draw(scenes, "--server", self.server.url, "--yes", *flags, **more)

    def run(self, scenes, *flags, **more):
        """As `draw`, for a command that may fail."""
        self.write(scenes, **more)
        server = ("--server", self.server.url)
        return self.storyloom("draw", "story.yaml", "--out=book", *server, "--yes", *flags)


def on_pictures(hook):
    """Makes a server's `before` that leaves its other requests alone."""
    return lambda request: hook(request) if request.method == "POST" else None
