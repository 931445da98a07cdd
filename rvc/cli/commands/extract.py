"""`rvc extract`: compute the pitch and content features of an experiment's clips."""

import argparse

from rvc.cli.commands.train import add_stage, opened
from rvc.cli.console import Console
from rvc.cli.flags import Commands, given
from rvc_train.settings import TrainingSettings

ORDER = 34


def register(commands: Commands) -> None:
    fields = ("kind", "version", "pitch_method", "encoder", "mixed_precision")
    add_stage(commands, "extract", "Extract pitch and features for training.", run, fields)


def run(options: argparse.Namespace, console: Console) -> None:
    with opened(options, console) as training:
        training.extract(**given(options, TrainingSettings))
    console.result({}, console.t("Every clip has its pitch and features."))
