"""`rvc audition`: ten seconds in several voices or settings."""

import argparse

from rvc.cli.commands.cover import add_song_flags, song_settings
from rvc.cli.console import Console
from rvc.cli.flags import Commands, absolute, add_command, add_settings, add_voice_flag, given
from rvc.workflows.audition import Audition, audition_task

ORDER = 16


def register(commands: Commands) -> None:
    parser = add_command(commands, "audition", "Try voices or settings on ten seconds.", run)
    add_voice_flag(parser)
    parser.add_argument(
        "-i", "--input", dest="source", required=True, type=absolute, metavar="PATH"
    )
    parser.add_argument("-o", "--output", required=True, type=absolute, metavar="DIR")
    parser.add_argument("--song", action="store_true", help="separate and mix it, as for a cover")
    add_settings(parser, Audition, ["more_voices", "vary", "format", "device"])
    add_song_flags(parser)


def run(options: argparse.Namespace, console: Console) -> None:
    console.run(audition_task(options.song, song_settings(options), **given(options, Audition)))
