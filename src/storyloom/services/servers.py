"""Decides which address a request goes to, and which key may go with it."""

from dataclasses import dataclass
from ipaddress import ip_address

import httpx

from storyloom.errors import StoryloomError
from storyloom.services.keys import OPENAI_KEY, OPENROUTER_KEY, SERVER_KEY, KeyName
from storyloom.services.problems import ServiceProblem


@dataclass(frozen=True)
class Server:
    name: str
    """What messages call it."""
    address: str
    """The base address, with no slash at its end."""
    key_name: KeyName | None
    """The only key that may be sent to it."""
    needs_key: bool = False

    @property
    def is_this_computer(self) -> bool:
        host = httpx.URL(self.address).host
        try:
            return ip_address(host).is_loopback or ip_address(host).is_unspecified
        except ValueError:
            return host == "localhost"


USUAL_SERVERS = {
    "openrouter": Server("OpenRouter", "https://openrouter.ai/api/v1", OPENROUTER_KEY, True),
    "openai": Server("OpenAI", "https://api.openai.com/v1", OPENAI_KEY, True),
    "comfyui": Server("ComfyUI at 127.0.0.1:8188", "http://127.0.0.1:8188", None),
}
"""By the scheme of a model's name."""


def server_for(scheme: str, typed: str | None, key_name: KeyName = SERVER_KEY) -> Server:
    """The usual server of that scheme, or the one whose address the user `typed`.

    `typed` must never come from a story or a project, which someone else may have written.
    """
    usual = USUAL_SERVERS[scheme]
    if typed is None:
        return usual
    url = _parsed(typed, key_name)
    path = url.path.rstrip("/") or httpx.URL(usual.address).path.rstrip("/")
    address = str(url.copy_with(path=path)).rstrip("/")
    if usual.needs_key and address == usual.address:
        return usual
    return Server(f"the server at {url.netloc.decode()}", address, key_name)


def _parsed(typed: str, key_name: KeyName) -> httpx.URL:
    """No message quotes the address, which may hold a password."""
    try:
        url = httpx.URL(typed.strip())
    except httpx.InvalidURL:
        url = httpx.URL()
    if url.scheme not in ("http", "https") or not url.host:
        raise StoryloomError(
            "A server's address starts with http:// or https://, as in http://localhost:8000/v1.",
            ServiceProblem.BAD_ADDRESS,
        )
    if url.userinfo or url.query or url.fragment:
        raise StoryloomError(
            "A server's address cannot hold a password, a ? or a #. "
            f"Its key goes in {key_name.variable}.",
            ServiceProblem.BAD_ADDRESS,
        )
    return url
