"""`rvc transcribe`: the words of a folder of clips."""

import argparse

from rvc.cli.console import Console
from rvc.cli.flags import Commands, absolute, add_command, add_settings, given
from rvc.workflows.dataset.transcribe import Transcribe

ORDER = 55


def register(commands: Commands) -> None:
    parser = add_command(commands, "transcribe", "Write down what a folder of clips says.", run)
    parser.add_argument("-i", "--input", dest="folder", required=True, type=absolute, metavar="DIR")
    add_settings(parser, Transcribe, ["model", "language", "speaker", "device"])


def run(options: argparse.Namespace, console: Console) -> None:
    task = Transcribe.of(**given(options, Transcribe))
    result = task.run(console.workspace, console.report)
    for name in result.without_speech:
        console.say(console.t("No speech: {name}", name=name))
    console.done(result)
