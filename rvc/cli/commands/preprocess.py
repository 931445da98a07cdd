"""`rvc preprocess`: cut a dataset into an experiment's clips, and check it."""

import argparse

from rvc.cli.commands.train import add_stage, opened
from rvc.cli.console import Console
from rvc.cli.flags import Commands, given
from rvc_train.settings import TrainingSettings

ORDER = 33


def register(commands: Commands) -> None:
    fields = ("dataset", "kind", "sample_rate", "speaker_folders", "clip_seconds")
    add_stage(commands, "preprocess", "Prepare and check recordings for training.", run, fields)


def run(options: argparse.Namespace, console: Console) -> None:
    with opened(options, console) as training:
        check = training.preprocess(**given(options, TrainingSettings))
    facts = {
        "minutes": check.minutes,
        "clips": check.clips,
        "suggested_rate": check.suggested_rate,
        "findings": list(map(str, check.findings)),
        "warnings": list(map(str, check.warnings)),
        "skipped": {name: str(cause) for name, cause in check.skipped.items()},
    }
    console.result(facts, "\n".join(map(console.t, check.lines())))
