import json
import os
import shutil

import pytest

from rvc.core.events import silent
from rvc.core.files import digest
from rvc.core.outputs import Identity, Origin, Outputs, results_among
from rvc.core.text import write_text

TAKE = "a result, long enough to have a beginning of its own. " * 40


@pytest.fixture
def make(tmp_path):
    """Apply the rule to out/take.wav. Return the name that it gave, and whether it was skipped."""
    for name in ("take.mp3", "other/take.mp3", "ann.pth", "bob.pth"):
        write_text(tmp_path / name, name)

    def run(source="take.mp3", voice="ann.pth", recipe="", report=silent):
        source, voice = Identity.of(tmp_path / source), Identity.of(tmp_path / voice)
        origin = Origin(source=source, voice=voice, recipe=recipe)
        target = Outputs(tmp_path / "out").target(tmp_path / "out/take.wav", origin)
        if not target.is_done:
            with target.writing(report) as path:
                write_text(path, f"{origin} {TAKE}")
        return target.path.name, target.is_done

    return run


def test_our_own_result_is_skipped_or_replaced_and_can_be_brought_back(make, tmp_path):
    assert [make(), make()] == [("take.wav", False), ("take.wav", True)]
    first, said = (tmp_path / "out/take.wav").read_text(), []
    assert make(recipe="higher", report=said.append) == ("take.wav", False)
    assert (tmp_path / "out/.earlier-takes/take.wav").read_text() == first
    assert ".earlier-takes" in str(said[0])
    write_text(tmp_path / "take.mp3", "recorded again")
    assert make(recipe="higher") == ("take.wav", False)


@pytest.mark.parametrize("left", [0, 1500])
def test_a_result_that_was_cut_short_is_made_again(make, tmp_path, left):
    make()
    os.truncate(tmp_path / "out/take.wav", left)
    assert make() == ("take.wav", False)


def test_any_other_file_stays_and_the_result_keeps_its_number(make, tmp_path):
    write_text(tmp_path / "out/take.wav", "a stranger's")
    said = []
    assert make(report=said.append) == ("take (2).wav", False) and "take (2).wav" in str(said[0])
    assert make(voice="bob.pth") == ("take (3).wav", False)
    assert make(source="other/take.mp3") == ("take (4).wav", False)
    assert (tmp_path / "out/take.wav").read_text() == "a stranger's"
    for name in ("take.wav", "take (2).wav"):
        (tmp_path / "out" / name).unlink()
    assert make(voice="bob.pth") == ("take (3).wav", True)


def test_a_result_that_was_edited_is_no_longer_ours(make, tmp_path):
    make()
    write_text(tmp_path / "out/take.wav", f"edited {TAKE}")
    assert make() == ("take (2).wav", False)


def test_a_failed_write_leaves_the_result_done(make, tmp_path):
    make()
    origin = Origin(source=Identity.of(tmp_path / "take.mp3"), recipe="new")
    target = Outputs(tmp_path / "out").target(tmp_path / "out/take.wav", origin)
    with pytest.raises(ZeroDivisionError), target.writing(silent):
        raise ZeroDivisionError
    assert make() == ("take.wav", True) and not os.listdir(tmp_path / "out/.earlier-takes")


def test_a_result_recorded_in_version_1_is_ours_but_never_done(make, tmp_path):
    write_text(tmp_path / "out/take.wav", TAKE)
    outputs = {"take.wav": f"0123456789abcdef:{digest(tmp_path / 'take.mp3')}"}
    record = json.dumps({"format_version": 1, "outputs": outputs})
    write_text(tmp_path / "out/.rvc-batch.json", record)
    assert make() == ("take.wav", False)
    assert (tmp_path / "out/.earlier-takes/take.wav").read_text() == TAKE


def test_results_are_known_beside_their_sources_even_after_a_move(make, tmp_path_factory, tmp_path):
    make()
    moved = shutil.copytree(tmp_path, tmp_path_factory.mktemp("moved") / "here")
    source, result = moved / "take.mp3", moved / "out/take.wav"
    assert results_among([source, result], moved) == {result: source}
    assert results_among([result], moved / "out") == {}
