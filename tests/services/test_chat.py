"""The chat client, against the ways in which chat servers and their models answer."""

import json

import pytest
from openai import OpenAI
from PIL import Image

from storyloom.errors import StoryloomError
from storyloom.services.chat import THINKING_TOKENS, Chat, Question
from storyloom.services.chat_replies import Fault
from storyloom.services.client import Client
from storyloom.services.problems import ServiceProblem
from storyloom.services.servers import server_for
from tests.chat_server import LOOKER, ChatServer, completion, failure, pictures_in, words_in

SCHEMA = {"type": "object", "properties": {"cast": {"type": "array"}}}
PLAIN = Question("Is it a fox?", 20)
AS_JSON = Question("Who is in it?", 20, schema=SCHEMA)
CAST = '{"cast": ["Pip"]}'


@pytest.fixture
def server():
    with ChatServer() as server:
        yield server


@pytest.fixture
def chat(server):
    return Chat(Client(server_for("openai", server.url)), LOOKER)


def test_the_request_is_the_sdks_and_the_sdk_reads_the_reply(server, chat):
    server.reply = lambda request: CAST
    picture = Image.new("RGB", (8, 8), "red")
    answer = chat.ask(Question("Who is in it?", 20, [picture], "Be brief.", SCHEMA))
    [ours] = server.questions
    url = ours.fields["messages"][1]["content"][0]["image_url"]["url"]
    content = [
        {"type": "image_url", "image_url": {"url": url}},
        {"type": "text", "text": words_in(ours)},
    ]
    with OpenAI(base_url=server.url, api_key="x", _strict_response_validation=True) as sdk:
        theirs = sdk.chat.completions.create(
            model=LOOKER,
            messages=[
                {"role": "system", "content": "Be brief."},
                {"role": "user", "content": content},
            ],
            temperature=0,
            max_tokens=20,
            response_format={
                "type": "json_schema",
                "json_schema": {"name": "answer", "schema": SCHEMA},
            },
        )
    assert server.questions[1].fields == ours.fields
    assert answer.text == theirs.choices[0].message.content == CAST
    assert answer.cost == 0.001


def test_a_picture_goes_small_and_bare(server, chat, tmp_path):
    exif = Image.Exif()
    exif[0x013B] = "A. Author"
    photo = Image.new("RGB", (3000, 1500), "blue")
    photo.save(tmp_path / "photo.jpg", exif=exif, comment="At home")
    with Image.open(tmp_path / "photo.jpg") as opened:
        chat.ask(Question("Is it a fox?", 20, [opened]))
        assert opened.size == (3000, 1500)
        assert opened.info["comment"] == b"At home"
    [sent] = pictures_in(server.questions[0])
    assert sent.size == (1024, 512)
    assert sent.getpixel((9, 9)) == pytest.approx((0, 0, 255), abs=3)
    assert [key for key in sent.info if not key.startswith("jfif")] == []


@pytest.mark.parametrize(
    "reply",
    [
        completion("<think>No? {Hm}</think>\n\nYes."),
        completion("No, wait.\n</think>Yes."),
        completion("[THINK]No {[/THINK]Yes."),
        completion("Yes.", reasoning_content="No", reasoning={"text": "No"}),
        completion([{"type": "thinking", "thinking": [{"text": "No"}]}, {"text": "Yes."}]),
        completion([{"type": "reasoning", "text": "No"}, {"type": "text", "text": "Yes."}]),
    ],
)
def test_thinking_is_not_the_answer(server, chat, reply):
    server.reply = lambda request: reply
    assert chat.ask(PLAIN).text == "Yes."


@pytest.mark.parametrize(
    ("reply", "fault", "reason"),
    [
        (completion(None, refusal="I cannot help."), Fault.REFUSED, "I cannot help"),
        (completion([{"type": "refusal", "refusal": "No."}]), Fault.REFUSED, "No"),
        (completion("", "content_filter"), Fault.REFUSED, ""),
        (failure(403, "Your input was flagged"), Fault.REFUSED, "Your input was flagged"),
        (failure(200, "It was flagged", code=403), Fault.REFUSED, "It was flagged"),
        (failure(400, "Long", code="context_length_exceeded"), Fault.TOO_LONG, "Long"),
        (failure(400, "Over the context size"), Fault.TOO_LONG, "Over the context size"),
        (completion("Yes and yes and", "length"), Fault.CUT_OFF, ""),
        (completion("<think>Yes, or"), Fault.EMPTY, ""),
        (completion(None, reasoning_content="Yes, or"), Fault.EMPTY, ""),
    ],
)
def test_it_says_why_there_is_no_answer_and_learns_nothing_wrong(
    server, chat, reply, fault, reason
):
    server.reply = lambda request: reply
    answer = chat.ask(PLAIN)
    assert (answer.text, answer.fault, answer.reason) == (None, fault, reason)
    assert len(server.questions) <= 2
    server.reply = lambda request: CAST
    chat.ask(AS_JSON)
    assert {"response_format", "temperature", "max_tokens"} <= set(server.questions[-1].fields)


@pytest.mark.parametrize(
    "reply",
    [
        completion(f"Here it is:\n```json\n{CAST}\n```"),
        completion(f"[THINK]{{a brace[/THINK]{CAST}"),
        completion("", reasoning_content=CAST),
    ],
)
def test_json_is_found_where_it_was_put(server, chat, reply):
    server.reply = lambda request: reply
    assert chat.ask(AS_JSON).text == CAST
    assert len(server.questions) == 1


def test_a_model_that_thinks_gets_room_and_both_tries_are_counted(server, chat):
    def think(request):
        return "Yes." if request.fields["max_tokens"] > 500 else completion("<think>", "length")

    server.reply = think
    assert [chat.ask(PLAIN).cost, chat.ask(PLAIN).cost] == [0.002, 0.001]
    budgets = [request.fields["max_tokens"] for request in server.questions]
    assert budgets == [20, 20 + THINKING_TOKENS, 20 + THINKING_TOKENS]


def test_a_budget_that_does_not_fit_the_context_is_left_out(server, chat):
    too_long = failure(400, "This model's maximum context length is 2048 tokens.")
    server.reply = lambda request: too_long if "max_tokens" in request.fields else "Yes."
    assert chat.ask(PLAIN).text == "Yes."


def test_only_the_fields_that_a_server_rejects_are_left_out(server, chat):
    def strict(request):
        for name in ("max_tokens", "temperature"):
            if name in request.fields:
                return failure(400, "Unsupported. Try 'max_completion_tokens'.", param=name)
        return CAST

    server.reply = strict
    assert chat.ask(AS_JSON).text == chat.ask(AS_JSON).text == CAST
    assert len(server.questions) == 4
    fields = server.questions[-1].fields
    assert set(fields) == {"model", "messages", "max_completion_tokens", "response_format"}


@pytest.mark.parametrize("reply", [failure(422, "Bad request"), completion("")])
def test_a_schema_that_does_not_work_goes_only_in_words(server, chat, reply):
    server.reply = lambda request: reply if "response_format" in request.fields else CAST
    assert chat.ask(AS_JSON).text == chat.ask(AS_JSON).text == CAST
    assert len(server.questions) == 3
    assert json.dumps(SCHEMA) in words_in(server.questions[-1])


def test_a_busy_server_is_tried_again(server, chat):
    replies = iter([failure(429, "Slow down"), failure(503, "Loading model"), "Yes."])
    server.reply = lambda request: next(replies)
    assert chat.ask(PLAIN).text == "Yes."


@pytest.mark.parametrize(
    ("reply", "kind"),
    [
        (failure(400, "This model takes no pictures"), ServiceProblem.FAILED),
        (failure(402, "Pay"), ServiceProblem.NO_CREDIT),
        (failure(200, "Pay", code=402), ServiceProblem.NO_CREDIT),
        ((200, {}, {"choices": []}), ServiceProblem.BAD_REPLY),
        ((200, {}, b"<html>"), ServiceProblem.BAD_REPLY),
        ((307, {"Location": "/v1/elsewhere"}, b""), ServiceProblem.BAD_ADDRESS),
    ],
)
def test_what_would_fail_every_question_is_raised(server, chat, reply, kind):
    server.reply = lambda request: reply
    with pytest.raises(StoryloomError) as raised:
        chat.ask(AS_JSON)
    assert raised.value.problem.kind is kind
    server.reply = lambda request: CAST
    chat.ask(AS_JSON)
    assert "response_format" in server.questions[-1].fields
