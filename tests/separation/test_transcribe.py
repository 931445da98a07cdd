import json

import numpy as np
import pytest

from rvc.cli import main
from rvc.core.errors import SettingsError
from rvc.workflows.dataset.transcribe import transcribe
from rvc.workflows.dataset.transcripts import Transcript, Transcripts
from rvc_train.errors import DatasetError
from tests.support.signals import speech, tone, write_wav


@pytest.fixture
def clips(workspace, whisper_folder, tmp_path):
    (workspace.assets / "whisper-tiny").symlink_to(whisper_folder)
    write_wav(tmp_path / "Ann/day 1/hello.wav", np.concatenate([np.zeros(16_000), speech()]))
    write_wav(tmp_path / "Ann/silence.wav", np.zeros(16_000))
    write_wav(tmp_path / "Ann/beep.wav", tone(440, 1))
    return tmp_path / "Ann"


def test_words_are_timed_silence_is_flagged_and_corrections_last(clips, capsys):
    assert main(["transcribe", "-i", str(clips), "--model", "tiny", "--json"]) == 0
    assert sorted(json.loads(capsys.readouterr().out)["without_speech"]) == [
        "beep.wav",
        "silence.wav",
    ]
    record = Transcripts.of(clips)
    heard = record.clips["day 1/hello.wav"]
    assert (
        "voice" in heard.text.lower() and " ".join(word.text for word in heard.words) == heard.text
    )
    times = [time for word in heard.words for time in (word.start_seconds, word.stop_seconds)]
    assert times == sorted(times) and 1 < times[1] < 2 and 8 < times[-1] <= 8.9
    listed = (clips / "transcripts.list").read_text(encoding="utf-8")
    assert listed == f"{clips / 'day 1/hello.wav'}|Ann|EN|{heard.text}\n"

    record.correct("day 1/hello.wav", "你好 | two\nlines", "ZH")
    record.save(clips)
    again = transcribe(clips, model="tiny", speaker="A|B")
    assert (
        again.read_text(encoding="utf-8") == f"{clips / 'day 1/hello.wav'}|A B|ZH|你好 two lines\n"
    )

    again.write_text(f"{clips / 'day 1/hello.wav'}|Ann|EN|Fixed by hand.\r\n", encoding="utf-8-sig")
    assert "|EN|Fixed by hand.\n" in transcribe(clips, model="tiny").read_text(encoding="utf-8")


def test_an_unknown_language_is_refused(clips):
    with pytest.raises(SettingsError, match="no language klingon"):
        transcribe(clips, model="tiny", language="klingon")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize(
    "row",
    [
        '{}|Ann|EN|Yes, "é".',
        '"{}|Ann|EN|Yes, ""é""."',
        '{}|Ann|EN|"Yes, ""é""."',
        '"{}"|"Ann"|"EN"|"Yes, ""é""."',
        'D:\\moved\\a b.wav|Ann|EN|Yes, "é".',
        '{}\tAnn\ten\tYes, "é".\t\t',
        '{};Ann;EN;"Yes, ""é"".";',
        '{},Ann,EN,"Yes, ""é""."',
    ],
)
def test_a_list_that_went_through_a_spreadsheet_gives_its_corrections(tmp_path, row, encoding):
    (clip := tmp_path / "a b.wav").touch()
    listing = Transcripts(clips={clip.name: Transcript(audio="", text="No")}).save(tmp_path)
    listing.write_bytes(
        f"path|speaker|language|text\r\n\r\n{row.format(clip)}\r\n".encode(encoding)
    )
    corrected = Transcripts.of(tmp_path).clips[clip.name]
    assert (corrected.text, corrected.language) == ('Yes, "é".', "en")


@pytest.mark.parametrize(
    "row",
    ["{}|Yes", "{}|Ann|EN|Yes|happy", "{}|Ann|calm|EN|Yes", "1,{},Ann,EN,Yes", "{}|Ann|Oh, yes|EN"],
)
def test_a_line_that_cannot_be_read_is_named_and_not_overwritten(tmp_path, row):
    (clip := tmp_path / "a.wav").touch()
    listing = Transcripts(clips={clip.name: Transcript(audio="", text="No")}).save(tmp_path)
    listing.write_text(f"My clips\n{row.format(clip)}\n")
    with pytest.raises(SettingsError, match=r"Line 2 of .*transcripts.list"):
        Transcripts.of(tmp_path)


def test_lines_that_a_person_wrote_are_never_lost(tmp_path):
    listing = tmp_path / "transcripts.list"
    lines = [f"{tmp_path / name}|noor|EN|By hand." for name in ("2.wav", "10.wav", "later.wav")]
    for name in ("2.wav", "10.wav"):
        (tmp_path / name).touch()
    listing.write_text("\n".join(["# checked on Monday", *lines[::-1]]))
    record = Transcripts.of(tmp_path)
    assert record.save(tmp_path).read_text().splitlines() == [
        *lines[:2],
        "# checked on Monday",
        lines[2],
    ]

    listing.write_text(listing.read_text().replace("By hand.", "While it ran.", 1))
    (tmp_path / "later.wav").touch()
    record.save(tmp_path)
    texts = {name: clip.text for name, clip in Transcripts.of(tmp_path).clips.items()}
    assert texts == {"2.wav": "While it ran.", "10.wav": "By hand.", "later.wav": "By hand."}


@pytest.mark.parametrize(
    ("heard", "text"), [("hello their", "Hello there!"), ("Quick fox", "Quick fox")]
)
def test_a_correction_outlives_a_change_of_sound_but_not_of_words(heard, text):
    clip = Transcript(audio="new", text=heard)
    clip.inherit(Transcript(audio="old", text="Hello there!", corrected=True))
    assert clip.text == text and "Hello there!" in (clip.text, *clip.earlier)


def test_a_line_without_text_waits_to_be_heard(tmp_path):
    (tmp_path / "a.wav").touch()
    (tmp_path / "transcripts.list").write_text("a.wav|noor|EN|\n")
    (clip,) = Transcripts.of(tmp_path).clips.values()
    assert clip.speaker == "noor" and not (clip.corrected or clip.lacks_speech)


def test_a_loop_is_not_listed_unless_a_person_wrote_it(tmp_path):
    clips = {
        "loop.wav": Transcript(audio="", text="Oh, " + "na, " * 12),
        "chorus.wav": Transcript(audio="", text="na, " * 12, corrected=True),
        "speech.wav": Transcript(audio="", text="No, no, no, I said."),
    }
    for name in clips:
        (tmp_path / name).touch()
    listed = Transcripts(clips=clips).save(tmp_path).read_text()
    assert [name for name in clips if name in listed] == ["chorus.wav", "speech.wav"]


def test_a_record_is_not_trusted(tmp_path):
    (tmp_path / "secret.wav").touch()
    (folder := tmp_path / "clips").mkdir()
    assert not Transcripts(clips={"../secret.wav": Transcript(audio="")}).present(folder)
    (folder / "transcripts.json").write_text("{")
    with pytest.raises(DatasetError, match=r"transcripts\.json is damaged"):
        Transcripts.of(folder)
