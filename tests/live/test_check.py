"""The sound check, in made-up rooms."""

import numpy as np
import pytest
from scipy import signal

from rvc.core.events import silent
from rvc_infer.live.check import SoundCheck
from tests.support.signals import level_db, speech

RATE = 16_000
CABLE = "CABLE Input (VB-Audio Virtual Cable)"


def checked(voice=1.0, room_db=-75, echo=0.0, talks_on=False, outputs=(CABLE,), chosen=CABLE):
    """Return the verdict, and what was played back."""
    random = np.random.default_rng(0)
    heard = random.normal(0, 10 ** (room_db / 20), 10 * RATE)
    said = speech(seconds=8 if talks_on else 2.5)
    heard[2 * RATE :][: len(said)] += said * voice * 10 ** ((-24 - level_db(said)) / 20)
    # The reflections hold more of the energy than the direct sound.
    room = np.append(1, random.normal(0, 0.05, 4000) * np.exp(-np.arange(4000) / 1200))
    check, played, at = SoundCheck(RATE, RATE, silent), None, 0
    while not check.is_done:
        if (block := check.hear(heard[at : at + 160].clip(-1, 1).astype("f"))) is not None:
            played = block
            heard[at + 12_000 :][: len(block) + 4000] += echo * signal.fftconvolve(block, room)
        at += 160
    return check.verdict(outputs, chosen), played


@pytest.mark.parametrize(
    ("room", "codes"),
    [
        ({}, "gate"),
        ({"talks_on": True}, "gate"),
        ({"echo": 0.002}, "gate"),
        ({"echo": 0.05}, "echo gate"),
        ({"echo": 0.2, "talks_on": True}, "echo gate"),
        ({"voice": 0, "room_db": -200}, "no_signal"),
        ({"voice": 0, "room_db": -30}, "no_speech"),
        ({"voice": 10}, "clipping gate"),
        ({"room_db": -42}, "gate noise"),
        ({"outputs": ["Speakers", CABLE], "chosen": "Speakers"}, "gate cable_unused"),
        ({"outputs": ["Speakers"], "chosen": "Speakers"}, "gate no_cable"),
    ],
    ids=str,
)
def test_what_is_wrong_is_named_and_nothing_else(room, codes):
    verdict, _ = checked(**room)
    assert [each.code for each in verdict.findings] == codes.split()
    assert ("gate_db" in verdict.settings) == ("gate" in codes)
    assert ("denoise" in verdict.settings) == ("noise" in codes)


def test_the_gate_lies_just_above_the_room_and_the_sentence_is_played_back():
    verdict, played = checked(room_db=-64)
    assert -61 < verdict.settings["gate_db"] < -55
    assert level_db(played) == pytest.approx(-25, abs=2)
