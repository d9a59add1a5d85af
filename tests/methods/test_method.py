import pytest

from storyloom import Method, StoryloomError

DECORSTORY = Method.named("decorstory")


def test_presets_differ_only_by_fields():
    assert DECORSTORY.set({"gram_schmidt": "off"}) == Method.named("1p1s")
    assert Method.named("plain").set({"sdec": True}) == Method.named("sdec")


def test_a_step_is_switched_on_and_tuned_in_any_order_or_spelling():
    tuned = Method.named("plain").set({"IPCA.weight": "3", "ipca": "on"})
    assert tuned.ipca.weight == 3
    assert DECORSTORY.set({"gram-schmidt": {"strength": 0.5}}).gram_schmidt.strength == 0.5


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"svr.alhpa": 1}, "Did you mean 'svr.alpha'"),
        ({"svr": "maybe"}, "on or off"),
        ({"svr.alpha": "lots"}, "svr.alpha should be a number"),
        ({"svr.alpha": "nan"}, "finite"),
        ({"gram_schmidt.strength": 2}, "less than or equal to 1"),
        ({"sdec.lr": 1}, "no effect while sdec is off"),
        ({"svr": "off", "svr.alpha": 1}, "no effect while svr is off"),
        ({"ipca.form": "concat", "ipca.weight": 3}, "no effect without ipca.form=bias"),
        ({"window": 1, "gram_schmidt": "off", "svr.beta_weaken": 1}, "beta_weaken has no effect"),
        ({"sdec": "on", "sdec.phase_one_steps": 500}, "no effect without more sdec.steps"),
        ({"window": 1}, "gram_schmidt has no effect without a window"),
    ],
)
def test_changes_that_cannot_act_are_refused(changes, message):
    with pytest.raises(StoryloomError, match=message):
        DECORSTORY.set(changes)
