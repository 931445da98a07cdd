"""`rvc slice`: cut recordings on silence."""

import argparse

from rvc.cli.console import Console
from rvc.cli.flags import Commands, absolute, add_command, add_settings, given
from rvc_train.settings import SlicerSettings

ORDER = 31


def register(commands: Commands) -> None:
    parser = add_command(commands, "slice", "Cut recordings into clips, on silence.", run)
    parser.add_argument(
        "-i", "--input", required=True, type=absolute, metavar="PATH", help="a file or a folder"
    )
    parser.add_argument(
        "-o", "--output", required=True, type=absolute, metavar="DIR", help="where the clips go"
    )
    add_settings(parser, SlicerSettings)


def run(options: argparse.Namespace, console: Console) -> None:
    from rvc.workflows.training.experiment import slice_audio

    settings = given(options, SlicerSettings)
    clips = slice_audio(options.input, options.output, report=console.report, **settings)
    console.wrote(*clips)
