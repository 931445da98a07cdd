"""Recordings as devices and programs save them, and what their results keep."""

import os
import subprocess
import zipfile

import av
import numpy as np
import pytest
import soundfile
from PIL import Image

from rvc.core.audio.decode import lasts_longer, read_mono, read_recording, recording_from_samples
from rvc.core.audio.encode import CONVERTED_TAG, FORMATS, check_output, write_audio
from rvc.core.audio.folders import find_recordings, unpack_recordings
from rvc.core.audio.media import probe
from rvc.core.audio.program import find_ffmpeg
from rvc.core.audio.spool import Spool
from rvc.core.errors import AudioError
from rvc.core.text import read_text
from tests.support.signals import level_db, speech, tone, write_wav
from tests.support.systems import not_on_windows

PICTURE = "-f lavfi -i testsrc=s=64x64:r=25:d=3"


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    beep = tone(1000, 3, 48_000) * (np.abs(np.arange(144_000) / 48_000 - 2.05) < 0.05)
    write_wav(tmp_path / "beep.wav", beep, 48_000)


@pytest.fixture
def made(tmp_path):
    def run(words, *more):
        command = [find_ffmpeg(), "-v", "error", *words.split(), *more]
        subprocess.run(command, check=True)
        return tmp_path / command[-1]

    return run


def beep_seconds(path):
    return np.argmax(np.abs(read_mono(path, 8000)) > 0.1) / 8000


@pytest.mark.parametrize("spare", ["hiss", "hum", "offset", "crosstalk", "pop"])
def test_a_spare_channel_costs_no_level(spare):
    talk = speech(seconds=2)
    others = {
        "hiss": np.random.default_rng(0).normal(0, 2e-3, len(talk)),
        "hum": tone(50, 2) / 30,
        "offset": np.full(len(talk), 0.2),
        "crosstalk": talk / 30,
        "pop": np.pad(tone(900, 0.02) * 3, (8000, len(talk) - 8320)),
    }
    mono = recording_from_samples(np.c_[others[spare], talk], 16_000).audio.read()
    assert level_db(mono) == pytest.approx(level_db(talk), abs=0.5)


def test_a_recorders_third_input_is_not_taken_for_a_subwoofers_channel(tmp_path):
    talk = speech(seconds=1)
    path = write_wav(tmp_path / "inputs.wav", np.c_[0 * talk, 0 * talk, talk])
    stereo = read_recording(path, stereo=True).audio.read()
    assert stereo.shape[1] == 2 and level_db(stereo) == pytest.approx(level_db(talk), abs=0.1)


def test_a_quiet_second_speaker_is_kept():
    talk, pause = speech(seconds=2), np.zeros(32_000)
    both = np.c_[np.r_[talk, pause], np.r_[pause, talk / 20]]
    mono = recording_from_samples(both, 16_000).audio.read()
    assert level_db(mono[32_000:]) == pytest.approx(level_db(talk / 20), abs=0.1)


def test_the_track_that_a_player_plays_is_used_and_named(made):
    tracks = "-f lavfi -i anullsrc=d=3 -i beep.wav -map 0 -map 1 -c:a flac"
    path, said = made(f"{tracks} -disposition:0 0 -disposition:1 default two.mkv"), []
    assert read_recording(path, report=said.append).audio.peak > 0.1
    assert "Number 2 is used" in str(said[0])


def test_a_gap_in_the_timestamps_is_silence(made):
    gap = "asetnsamples=960,aselect='not(between(t,0.5,0.999))'"
    assert beep_seconds(made(f"-i beep.wav -af {gap} gap.mka")) == pytest.approx(2, abs=0.03)


@pytest.mark.parametrize("ending", ["mp3", "ogg"])
def test_files_that_were_joined_play_through_at_one_pitch(made, tmp_path, ending):
    parts = [made(f"-i beep.wav -ar 44100 first.{ending}")]
    parts.append(made(f"-i beep.wav -ar {32_000 if ending == 'mp3' else 44_100} second.{ending}"))
    (joined := tmp_path / f"joined.{ending}").write_bytes(b"".join(p.read_bytes() for p in parts))
    second = read_mono(joined, 8000)[32_000:]
    assert np.abs(np.fft.rfft(second, 80_000)).argmax() / 10 == pytest.approx(1000, abs=10)
    assert np.argmax(np.abs(second) > 0.1) / 8000 == pytest.approx(1, abs=0.15)


def test_damage_keeps_the_rest_in_time_and_is_named(made, tmp_path):
    noise = np.random.default_rng(0).normal(0, 0.01, 144_000)
    write_wav(tmp_path / "noisy.wav", soundfile.read("beep.wav")[0] + noise, 48_000)
    data, said = bytearray((path := made("-i noisy.wav damaged.flac")).read_bytes()), []
    path.write_bytes(data[: len(data) // 2])
    read_recording(path, report=said.append)
    data[len(data) // 3 : len(data) // 3 + 20_000] = bytes(20_000)
    path.write_bytes(data)
    read_recording(path, report=said.append)
    assert beep_seconds(path) == pytest.approx(2, abs=0.005)
    assert ["damaged.flac is damaged at 0:01" in str(each) for each in said] == [True, True]


def test_length_is_judged_on_what_a_file_holds(made):
    lying = made("-i beep.wav -c:a flac -strict -2 -bsf:a setts=ts=N*8:duration=8 lying.mp4")
    assert probe(lying).estimated_seconds < 0.1
    assert lasts_longer(lying, 2) and not lasts_longer(lying, 4)


def test_an_absurd_rate_is_refused(tmp_path):
    with pytest.raises(AudioError, match=r"slow\.wav"):
        read_recording(write_wav(tmp_path / "slow.wav", tone(220, 1), 1), 16_000)


@pytest.mark.parametrize(
    ("subtype", "ending", "written", "step"),
    [
        ("PCM_16", "wav", "PCM_16", 2**-15),
        ("PCM_24", "wav", "PCM_24", 2**-23),
        ("PCM_24", "flac", "PCM_24", 2**-23),
        ("PCM_32", "wav", "PCM_32", 2**-31),
        ("FLOAT", "wav", "FLOAT", 0),
        ("FLOAT", "flac", "PCM_24", 2**-23),
    ],
)
def test_a_lossless_result_is_rounded_to_its_sources_depth(
    subtype, ending, written, step, tmp_path
):
    samples, path = tone(220, 0.1) * np.float32(4 if not step else 1) * 2, tmp_path / f"o.{ending}"
    like = probe(write_wav(tmp_path / "in.wav", tone(220, 0.1), subtype=subtype))
    write_audio(path, Spool.of([samples], 16_000), like=like)
    assert soundfile.info(path).subtype == written
    assert np.abs(soundfile.read(path)[0] - samples).max() <= step / 2


@pytest.mark.parametrize("audio_format", FORMATS)
def test_tags_and_artwork_are_kept_but_not_the_old_loudness(audio_format, made, tmp_path):
    Image.new("RGB", (16, 16), "red").save("art.png")
    title = "Песня; #1 = \\ [live]"
    source = made(
        "-i beep.wav -i art.png -map 0 -map 1 -c:v copy -disposition:v attached_pic -metadata "
        "REPLAYGAIN_TRACK_GAIN=-9 -metadata", f"title={title}", "song.flac",
    )  # fmt: skip
    recording, path = read_recording(source), tmp_path / f"out.{audio_format}"
    write_audio(path, recording.audio, comment=CONVERTED_TAG, like=recording.media)
    kept = probe(path)
    assert (kept.tags["title"], kept.tags["comment"]) == (title, CONVERTED_TAG)
    assert audio_format == "wav" or kept.artwork.data == (tmp_path / "art.png").read_bytes()
    assert b"REPLAYGAIN" not in path.read_bytes().upper() and not kept.has_video


def test_a_take_keeps_its_place_on_an_editors_timeline(made, tmp_path):
    like = probe(made("-i beep.wav -write_bext 1 -metadata time_reference=96000 placed.wav"))
    write_audio(tmp_path / "out.wav", Spool.of([tone(220, 0.1)], 16_000), like=like)
    assert probe(tmp_path / "out.wav").tags["time_reference"] == "32000"


@pytest.mark.parametrize(
    ("late", "name", "codecs"),
    [
        ("sound", "in.mkv", "-c:v mpeg4 -c:a flac"),
        ("picture", "in.mkv", "-c:v mpeg4 -c:a flac"),
        ("sound", "in.ts", "-c:v mpeg2video -c:a mp2"),
        ("picture", "in.ts", "-c:v mpeg2video -c:a mp2"),
        ("", "in.avi", "-c:v mpeg4 -bf 2 -c:a pcm_s16le"),
        ("", "in.mpg", "-c:v mpeg2video -bf 2 -c:a mp2"),
    ],
)
def test_a_video_keeps_its_sound_in_step_with_its_picture(late, name, codecs, made, tmp_path):
    def beep_after_first_picture(path):
        with av.open(str(path)) as media:
            first = next(media.decode(video=0)).time - media.start_time / 1e6
        return beep_seconds(path) - first

    offsets = ["-itsoffset 0.4" * (late == each) for each in ("picture", "sound")]
    video = made(
        f"{offsets[0]} {PICTURE} {offsets[1]} -i beep.wav -fps_mode passthrough {codecs} {name}"
    )
    recording = read_recording(video)
    check_output(tmp_path / "out.mkv", None, recording.media)
    write_audio(tmp_path / "out.mkv", recording.audio, like=recording.media)
    assert probe(tmp_path / "out.mkv").is_lossless == ("mp2" not in codecs)
    wanted = 2 + {"sound": 0.4, "picture": -0.4, "": 0}[late]
    assert beep_after_first_picture(tmp_path / "out.mkv") == pytest.approx(wanted, abs=0.05)
    with pytest.raises(AudioError, match=f"picture of {name} cannot be copied"):
        check_output(tmp_path / "out.webm", None, recording.media)


@not_on_windows("links need rights there")
def test_a_folder_sorts_as_people_count_and_leaves_nothing_out_in_silence(tmp_path):
    names = [".38 Special/a.wav", "...And More.wav", "linked/b.wav", "take 2.wav", "Take 10.wav"]
    for name in (*names[:2], *names[3:], "../elsewhere/b.wav", ".trash/old.wav", "more.zip"):
        write_wav(tmp_path / "in" / name, tone(220, 0.01))
    (tmp_path / "in/linked").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "elsewhere/back").symlink_to(tmp_path / "in")
    said = []
    found = find_recordings(tmp_path / "in", report=said.append)
    found = [path.relative_to(tmp_path / "in").as_posix() for path in found]
    assert sorted(found[:2]) == sorted(names[:2]) and found[2:] == names[2:]
    assert [".trash" in str(said[0]), "more.zip" in str(said[1])] == [True, True]


def test_a_zip_cannot_choose_where_it_lands_or_fill_the_disk(tmp_path, monkeypatch):
    with zipfile.ZipFile("lines.zip", "w") as archive:
        for name in ("../../up.wav", "/top/a.wav", "act\\b.wav", "__MACOSX/._a.wav", "notes.txt"):
            archive.writestr(name, "sound")
    folder = unpack_recordings(tmp_path / "lines.zip", tmp_path / "a/b")
    found = [path.relative_to(folder).as_posix() for path in find_recordings(folder)]
    assert found == ["act/b.wav", "top/a.wav", "up.wav"]
    monkeypatch.setattr("rvc.core.audio.folders.MAX_UNPACKED_FILES", 2)
    with pytest.raises(AudioError, match=r"lines\.zip unpacks to more"):
        unpack_recordings(tmp_path / "lines.zip", tmp_path / "c")
    assert not os.listdir("c")


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1251", "weight_root=C:/Пользователи/Иван/голоса"),
        ("gbk", "weight_root=D:/我的声音/模型文件"),
        ("cp932", "weight_root=D:/ボイス/音声モデル"),
        ("utf-16", "weight_root=D:/목소리"),
    ],
)
def test_text_in_a_windows_code_page_is_read_and_the_page_named(encoding, text, tmp_path):
    (tmp_path / ".env").write_bytes(text.encode(encoding))
    said = []
    assert read_text(tmp_path / ".env", said.append) == text
    assert len(said) == (encoding != "utf-16")
