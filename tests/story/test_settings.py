import pytest

from storyloom import Method, StoryloomError, StoryloomWarning
from storyloom.story import Settings

TUNED = Settings(set={"ipca.weight": 3})


@pytest.mark.parametrize("flags", [{"method": "plain"}, {"set": {"ipca": "off"}}])
def test_a_flag_can_turn_off_a_step_that_the_file_tunes(flags):
    with pytest.warns(StoryloomWarning, match="ipca.weight is not used"):
        assert TUNED.overridden(**flags).chosen_method().ipca is None


def test_tuning_carries_over_to_a_method_that_has_the_step():
    expected = Method.named("1p1s").set({"ipca.weight": 3})
    assert TUNED.overridden(method="1p1s").chosen_method() == expected


def test_flags_that_contradict_each_other_are_refused():
    with pytest.raises(StoryloomError, match="no effect while ipca is off"):
        TUNED.overridden(method="plain", set={"ipca.weight": 4}).chosen_method()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("size", "stored"), [("64x32", [64, 32]), ("16:9", "16:9")])
def test_a_size_is_stored_without_a_warning(size, stored):
    assert Settings.parse({"size": size}).model_dump(mode="json")["size"] == stored
