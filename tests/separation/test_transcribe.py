import json
import os

import numpy as np
import pytest

from rvc.cli import main
from rvc.core.errors import SettingsError
from rvc.workflows.transcribe import transcribe
from rvc.workflows.transcripts import Transcript, Transcripts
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
    os.utime(clips / "transcripts.json", (0, 0))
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
    os.utime(tmp_path / "transcripts.json", (0, 0))
    corrected = Transcripts.of(tmp_path).clips[clip.name]
    assert (corrected.text, corrected.language) == ('Yes, "é".', "en")


def test_a_line_that_cannot_be_read_is_named_and_not_overwritten(tmp_path):
    (clip := tmp_path / "a.wav").touch()
    listing = Transcripts(clips={clip.name: Transcript(audio="", text="No")}).save(tmp_path)
    listing.write_text(f"My clips\n{clip}|Yes\n")
    os.utime(tmp_path / "transcripts.json", (0, 0))
    with pytest.raises(SettingsError, match=r"Line 2 of .*transcripts.list"):
        Transcripts.of(tmp_path)
