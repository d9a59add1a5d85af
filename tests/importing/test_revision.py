import re
from pathlib import Path

SCENES = {
    "wake": "INT. DEN - DAY\n\nPIP (a red fox) wakes at home.\n\nPIP\nMorning.\n\n",
    "snow": "EXT. HILL - DAY\n\nPip runs in the snow.\n\n",
    "sea": "EXT. BEACH - DAY\n\nPip sits by the sea.\n\nPIP\nCold.\n\n",
    "night": "EXT. MEADOW - NIGHT\n\nPip sleeps under the stars.\n\n",
    "new": "EXT. TOWN - DAY\n\nOLIVE (a blue owl) flies over the city.\n\n",
}


def script(*names):
    return "".join(SCENES[name] for name in names)


def edit(old, new):
    text = Path("story.yaml").read_text("utf-8")
    assert text.count(old) == 1
    Path("story.yaml").write_text(text.replace(old, new), "utf-8")


def remove_scene(scene_id):
    text = Path("story.yaml").read_text("utf-8")
    edit(re.search(rf"  - id: {scene_id}\n(    .*\n)+", text)[0], "")


def test_a_revision_keeps_edits_comments_and_pictures_and_lists_its_changes(imported, author):
    imported("s.fountain", script("wake", "snow", "sea", "night"))
    edit("description: a red fox", "description: a red fox in a scarf  # my note")
    edit("Pip sits by the sea, at Beach, by day", "Pip by the sea")
    edit("  - id: 4a", "  - in the desert\n\n  # the last one\n  - id: 4a")
    author("draw", "story.yaml", "--out=book", "--model=builtin", "--steps=1", "--method=plain")
    wake, _, sea, desert, night = author.frames()

    revised = script("new", "wake", "sea", "night").replace("Morning.", "Good morning.")
    result = imported("s.fountain", revised.replace("sits", "sits alone"), again=True)
    assert result.each("id") == ["1-1", "1a", "3a", None, "4a"]
    assert result.lines[1] == [("Pip", "Good morning.")]
    assert result.looks == {"Pip": "a red fox in a scarf", "Olive": "a blue owl"}
    assert "# my note" in result.text
    assert "  # the last one\n  - id: 4a" in result.text
    for line in ("Added scene 1-1", "Removed scene 2a", "wakes at home.'): changed dialogue"):
        assert line in result.out
    assert "): your prompt, 'Pip by the sea'. The file now has 'Pip sits alone" in result.out
    assert "Drew 1, kept 4" in author("draw", "book")
    assert author.frames()[1:] == [wake, sea, desert, night]

    imported("s.fountain", script("wake", "snow", "night", "sea"), again=True)
    assert "Drew 0, kept 5" in author("draw", "book")
    assert [author.frames()[k] for k in (0, 2, 3, 4)] == [wake, night, sea, desert]


def test_importing_the_same_file_changes_nothing(imported):
    imported("s.fountain", script("wake", "snow", "sea"))
    remove_scene("2a")
    edited = Path("story.yaml").read_bytes().replace(b"\n", b"\r\n")
    Path("story.yaml").write_bytes(edited)
    assert "Changed:\n  Nothing." in imported("s.fountain", again=True).out
    assert Path("story.yaml").read_bytes() == edited


def test_an_edited_scene_outlasts_its_removal(imported):
    imported("s.fountain", script("wake", "snow", "sea"))
    edit("prompt: Pip runs in", "prompt: Pip rolls in")
    result = imported("s.fountain", script("wake", "sea"), again=True)
    assert result.each("id") == ["1a", "2a", "3a"]
    assert "scene 2a ('Pip runs in the snow.'), which you edited to" in result.out


def test_mending_a_word_of_prose_keeps_the_prompt_and_the_page_count(imported):
    text = "The fox walkd a long way through the snow. It was cold. Then night fell on the hill."
    first = imported("m.txt", text, "--pages=2")
    second = imported("m.txt", text.replace("walkd", "walked"), again=True)
    assert "walked" in second.each("caption")[0]
    assert (second.each("prompt"), second.each("id")) == (first.each("prompt"), first.each("id"))
    assert second.text.count("guessed: {prompt") == 2


def test_renumbered_shots_keep_their_ids(imported):
    imported("s.csv", "Shot,Action\n1,a red door\n2,a long road")
    result = imported(
        "s.csv", "Shot,Action\n1,an empty sky\n2,a red door\n3,a long road", again=True
    )
    assert result.each("id") == ["0", "1", "2"]


def test_another_work_is_refused(imported, refused):
    imported("s.fountain", script("wake", "snow", "sea"))
    message = refused("other.fountain", script("new"))
    assert "another work" in message
    assert "give another --out" in message


def test_each_kind_of_conflict_is_listed_with_both_values(imported):
    imported("s.fountain", script("wake", "snow", "sea"))
    edit("Pip:\n    description: a red fox", "pip:\n    seed: 3\n    description: a tall fox")
    remove_scene("2a")
    revised = script("wake", "snow", "sea").replace("red", "grey").replace("runs", "runs far")
    result = imported("s.fountain", revised, again=True)
    assert (result.looks, result.each("id")) == ({"pip": "a tall fox"}, ["1a", "3a"])
    assert "pip: your description, 'a tall fox'. The file now has 'a grey fox'." in result.out
    assert re.search("scene 2a stays removed. The file now has .*Pip runs far", result.out)


def test_a_revision_keeps_non_breaking_spaces_in_the_lines_that_it_moves(imported):
    imported("s.fountain", script("wake", "snow", "sea"))
    edit("Cold.", "Minus 10\u00a0degrees.")
    result = imported("s.fountain", script("sea", "wake", "snow"), again=True)
    assert result.lines[0] == [("Pip", "Minus 10\u00a0degrees.")]


def test_a_character_can_be_renamed_in_the_manuscript(imported):
    text = "Pip was a fox who lived in a wood.\n\nOne cold night Pip walked over the big dark hill."
    imported("m.txt", text)
    result = imported("m.txt", text.replace("Pip", "Rufus"), again=True)
    assert (list(result.looks), "Pip" in "".join(result.each("prompt"))) == (["Rufus"], False)


def test_a_balloon_that_was_placed_by_hand_takes_the_script_s_new_words(imported):
    imported("s.fountain", script("wake"))
    edit("- Pip: Morning.", "- {speaker: Pip, text: Morning., balloon: [0.2, 0.3]}")
    result = imported("s.fountain", script("wake").replace("Morning", "Hello"), again=True)
    [[speech]] = result.each("dialogue")
    assert (speech.text, speech.balloon) == ("Hello.", (0.2, 0.3))
