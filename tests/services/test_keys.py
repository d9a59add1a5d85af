"""Each key goes only where it belongs, and nothing private leaves with a picture."""

import io
import json
import shutil
import sys
from dataclasses import replace
from pathlib import Path

import keyring
import pytest
from keyring.backend import KeyringBackend
from keyring.errors import PasswordDeleteError
from PIL import Image

from storyloom.services.servers import USUAL_SERVERS
from tests.author import all_files
from tests.customer import MODEL, on_pictures
from tests.image_server import PAINTER, ImageServer

KEYS = {
    "OPENROUTER_API_KEY": "sk-or-1111111111",
    "OPENAI_API_KEY": "sk-oa-2222222222",
    "STORYLOOM_SERVER_KEY": "own/3333333333",
}


@pytest.fixture
def keys(monkeypatch):
    for variable, key in KEYS.items():
        monkeypatch.setenv(variable, key)


@pytest.fixture
def key_store():
    class InMemory(KeyringBackend):
        priority = 0

        def get_password(self, service, username):
            return stored.get((service, username))

        def set_password(self, service, username, password):
            stored[service, username] = password

        def delete_password(self, service, username):
            if stored.pop((service, username), None) is None:
                raise PasswordDeleteError

    stored = {}
    before = keyring.get_keyring()
    keyring.set_keyring(InMemory())
    yield
    keyring.set_keyring(before)


def stand_in_for(scheme, server, monkeypatch):
    monkeypatch.setitem(USUAL_SERVERS, scheme, replace(USUAL_SERVERS[scheme], address=server.url))


def keys_sent(server):
    return {request.headers["Authorization"] for request in server.requests}


@pytest.mark.parametrize("scheme", ["openrouter", "openai"])
def test_a_makers_key_goes_to_the_maker_and_the_servers_to_the_server(
    customer, keys, monkeypatch, scheme
):
    customer.write(["at home"], settings={"model": f"{scheme}:{PAINTER}", "method": "plain"})
    with ImageServer(scheme) as maker, ImageServer(scheme) as other:
        stand_in_for(scheme, maker, monkeypatch)
        customer("draw", "story.yaml", "--out=one", "--yes")
        customer("draw", "story.yaml", "--out=two", "--yes", "--server", other.url)
    assert keys_sent(maker) == {f"Bearer {KEYS[f'{scheme.upper()}_API_KEY']}"}
    assert keys_sent(other) == {f"Bearer {KEYS['STORYLOOM_SERVER_KEY']}"}
    written = b"".join(all_files().values())
    assert not any(text.encode() in written for text in (*KEYS.values(), "127.0.0.1"))


def test_a_key_can_be_stored_used_and_removed(customer, key_store, monkeypatch):
    stand_in_for("openrouter", customer.server, monkeypatch)
    customer.write(["at home"])
    assert "storyloom key openrouter" in customer.storyloom("draw", "story.yaml", "--yes").err
    assert customer.server.pictures_asked == []
    monkeypatch.setattr(sys, "stdin", io.StringIO("sk-or-stored-key\n"))
    assert "sk-or" not in customer("key", "openrouter")
    customer("draw", "story.yaml", "--yes")
    assert customer.server.requests[-1].headers["Authorization"] == "Bearer sk-or-stored-key"
    customer("key", "openrouter", "--forget")
    assert customer.storyloom("retake", "story-pictures", 1, "--yes").code == 1


def test_with_no_key_store_it_names_the_variable(storyloom, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.StringIO("sk-oa-stored-key\n"))
    assert "OPENAI_API_KEY" in storyloom("key", "openai").err


def test_a_story_cannot_name_a_server(customer, keys):
    for settings in ({"server": customer.server.url}, {"model": f"openai:{customer.server.url}"}):
        customer.write(["at home"], settings=settings)
        assert customer.storyloom("draw", "story.yaml", "--yes").code == 1
    assert customer.server.requests == []


@pytest.mark.parametrize("tamper", [False, True])
def test_someone_elses_project_cannot_name_a_server(customer, keys, monkeypatch, tmp_path, tamper):
    customer.draw(["at home"])
    shutil.move("book", "sent")
    if tamper:
        Path("sent/address").write_text(customer.server.url)
        manifest = json.loads(Path("sent/storyloom.json").read_bytes())
        manifest["model"]["servers"]["openrouter"] = str(tmp_path / "sent/address")
        Path("sent/storyloom.json").write_text(json.dumps(manifest))
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "another-user"))
    customer.server.requests.clear()
    assert "--server" in customer.storyloom("retake", "sent", 1, "--yes").err
    assert customer.server.requests == []
    assert "1 done" in customer("status", "sent")
    customer("retake", "sent", 1, "--yes", "--server", customer.server.url)


def test_a_forgotten_server_is_no_longer_used(customer, keys, monkeypatch):
    customer.draw(["at home"], "--method=plain")
    with ImageServer() as maker:
        stand_in_for("openrouter", maker, monkeypatch)
        customer("draw", "book", "--forget=server")
        customer("retake", "book", 1, "--yes")
    assert len(maker.pictures_asked) == len(customer.server.pictures_asked) == 1


def test_a_redirect_is_not_followed(customer, keys):
    with ImageServer() as elsewhere:
        customer.server.before = on_pictures(lambda _: (307, {"Location": elsewhere.url}, b""))
        assert "redirect" in customer.run(["at home"]).err
    assert elsewhere.requests == []


@pytest.mark.parametrize(
    ("status", "slash"), [(200, "/"), (400, r"\/"), (400, r"\u002F"), (401, "/")]
)
def test_a_key_that_the_server_quotes_reaches_no_message(customer, keys, status, slash):
    def quote_it(request):
        body = json.dumps({"error": {"message": f"Bad: {request.headers['Authorization']}"}})
        return status, {}, body.replace("/", slash).encode()

    customer.server.before = on_pictures(quote_it)
    result = customer.run(["at home"])
    assert result.code == 1
    assert "3333" not in result.err + result.out


@pytest.mark.parametrize("address", ["http://me:3333@127.0.0.1", "http://127.0.0.1?key=3333"])
def test_an_address_that_holds_a_key_is_refused_and_not_repeated(customer, address):
    result = customer.storyloom(
        "check", "--character=a", "--scene=b", "--model", MODEL, "--server", address
    )
    assert "STORYLOOM_SERVER_KEY" in result.err
    assert "3333" not in result.err


def test_a_photograph_is_named_first_and_sent_upright_small_and_with_no_exif(customer):
    exif = Image.Exif()
    exif[0x0110] = "Private camera"
    exif[0x0112] = 6  # it is to be turned
    Image.new("RGB", (2400, 1200), "teal").save("dog.jpg", exif=exif, comment="Private note")
    result = customer.run(
        ["at home"], characters={"rex": {"description": "a dog", "portrait": "dog.jpg"}}
    )
    assert f"your own {Path('dog.jpg').absolute()}" in result.out
    [request] = customer.server.pictures_asked
    sent = Image.open(io.BytesIO(request.references[0]))
    assert sent.size == (887, 1774)
    assert sent.info == {}
    assert b"Private" not in request.references[0]
    assert "dog.jpg" not in str(request.fields)
