"""A kind of voice is one entry in the table."""

import subprocess
import sys

from rvc.models.checkpoints import safetensors_metadata
from rvc.voices.kinds import KIND_KEY
from tests.light.helpers import QUICK
from tests.support.signals import speech, write_wav

PROGRAM = f"""
import sys
from dataclasses import replace
from rvc.voices.kinds import KINDS, TRAINABLE

usual = KINDS["light"].usual | {{"learning_rate": 3e-4}}
KINDS["feather"] = TRAINABLE["feather"] = replace(KINDS["light"], name="feather", usual=usual)

import rvc
from rvc.core.workspace import Workspace
from rvc.jobs.runner import JobRunner
from rvc.ui.page import build_page

page = build_page(JobRunner(Workspace.locate()))
assert any(("feather", "feather") in getattr(each, "choices", ()) for each in page.blocks.values())
training = rvc.Training("me")
training.train(dataset=sys.argv[1], **{QUICK!r} | {{"kind": "feather", "epochs": 1}})
assert training.settings.learning_rate == 3e-4
assert rvc.load_voice("me").convert(sys.argv[1], pitch_method="pm").samples.any()
"""


def test_it_is_offered_trained_and_played(workspace, tmp_path):
    recording = write_wav(tmp_path / "talk.wav", speech(seconds=2))
    subprocess.run([sys.executable, "-P", "-c", PROGRAM, recording], check=True)
    assert safetensors_metadata(workspace.weights / "me.safetensors")[KIND_KEY] == "feather"
