"""Waiting, trying again, and the limits on a reply."""

import time
from email.utils import formatdate

import pytest

from storyloom.errors import StoryloomError, warnings_to
from storyloom.services import client as client_module
from storyloom.services.client import TRIES, Client
from storyloom.services.problems import ServiceProblem
from storyloom.services.servers import server_for
from tests.image_server import ImageServer


class Clock:
    """Its waits take no time."""

    def __init__(self):
        self.now = 0.0
        self.waits = []

    def monotonic(self):
        return self.now

    def time(self):
        return time.time()

    def pause(self, seconds):
        if seconds:
            self.waits.append(seconds)
        self.now += seconds


@pytest.fixture
def clock(monkeypatch):
    clock = Clock()
    monkeypatch.setattr(client_module, "time", clock)
    monkeypatch.setattr(Client, "pause", clock.pause)
    return clock


def send(*failures):
    """Returns the last reply, the number of requests, and the warnings."""
    replies = iter([*failures, (200, {}, {})])
    warnings = []
    with ImageServer(before=lambda _: next(replies)) as server, warnings_to(warnings.append):
        reply = Client(server_for("openai", server.url)).post("/images", is_paid=True)
    return reply, len(server.requests), [problem.sentence for problem in warnings]


@pytest.mark.parametrize(
    "header",
    [
        lambda: {"Retry-After": "30"},
        lambda: {"Retry-After": formatdate(time.time() + 30.5, usegmt=True)},
        lambda: {"retry-after-ms": "30000", "Retry-After": "1"},
    ],
)
def test_it_waits_as_long_as_it_is_asked_to(clock, header):
    reply, count, warnings = send((429, header(), {}))
    assert (reply.status, count) == (200, 2)
    assert [warning[:7] for warning in warnings] == ["Waiting"]
    assert sum(clock.waits) == pytest.approx(30, abs=3)


def test_waits_grow_and_then_it_gives_up(clock):
    reply, count, _ = send(*[(503, {"Retry-After": "soon"}, b"<html>")] * 9)
    assert count == TRIES
    assert clock.waits == pytest.approx([0.875, 1.75, 3.5, 7], rel=0.15)
    with pytest.raises(StoryloomError, match="503"):
        reply.check()


def test_a_request_that_may_have_been_charged_is_not_repeated_in_silence(clock):
    _, count, [warning] = send((504, {}, {}))
    assert count == 2
    assert "may have been charged" in warning


@pytest.mark.parametrize(
    "failure",
    [
        (429, {}, {"error": {"code": "insufficient_quota"}}),
        (500, {"x-should-retry": "false"}, {}),
        (400, {}, {}),
    ],
)
def test_what_cannot_get_better_is_sent_once(clock, failure):
    assert send(failure)[1] == 1


def test_it_does_not_wait_an_hour(clock):
    with pytest.raises(StoryloomError, match="60 minutes"):
        send((429, {"Retry-After": "3600"}, {}))


def test_a_reply_over_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(client_module, "MAX_REPLY_MEGABYTES", 1)
    with pytest.raises(StoryloomError, match="over 1 MB") as raised:
        send((200, {}, bytes(1_100_000)))
    assert raised.value.problem.kind is ServiceProblem.BAD_REPLY
