"""What A1111's parameters hold besides words."""

from pathlib import Path

from storyloom import Story


def test_a_lora_s_tag_is_reported_and_a_schedule_is_kept(storyloom):
    Path("p.txt").write_text(
        "a red fox in the snow <lora:ink:0.8>\n"
        "Steps: 8, Sampler: Euler, Schedule type: SGM Uniform\n"
    )
    run = storyloom("import", "p.txt")
    story = Story.read("p.yaml")
    assert "Not used: <lora:ink:0.8>" in run.out + run.err
    assert story.scene_text(0) == "a red fox in the snow"
    assert story.settings.sampler == "Euler SGM Uniform"
