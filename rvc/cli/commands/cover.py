"""`rvc cover`: a song in another voice."""

import argparse
from typing import Any

from rvc.cli.commands.uvr import add_steps_flag
from rvc.cli.console import Console
from rvc.cli.flags import (
    Commands,
    absolute,
    add_command,
    add_conversion_flags,
    add_settings,
    add_voice_flag,
    given,
    names_folder,
)
from rvc.core.audio.encode import video_suffix
from rvc.core.audio.media import probe
from rvc.core.settings.conversion import ConversionSettings
from rvc.workflows.cover.mix import MixSettings
from rvc.workflows.cover.task import MakeCover, cover_task
from rvc_i18n import mark
from rvc_uvr5.settings import SeparationSettings

ORDER = 15


def register(commands: Commands) -> None:
    parser = add_command(commands, "cover", "Make a cover of a song or a music video.", run)
    parser.epilog = mark("Automatic pitch moves by octaves. --semitones changes the key.")
    add_voice_flag(parser)
    parser.add_argument("-i", "--input", dest="song", required=True, type=absolute, metavar="SONG")
    parser.add_argument(
        "-o", "--output", required=True, metavar="OUT", help="an audio or video file"
    )
    parser.add_argument("--stems", type=absolute, metavar="DIR", help="save the stems there too")
    add_settings(parser, MakeCover, ["format", "device"])
    add_song_flags(parser)


def add_song_flags(parser: argparse.ArgumentParser) -> None:
    add_steps_flag(parser, "--steps")
    add_settings(parser, MixSettings)
    add_conversion_flags(parser)


def song_settings(options: argparse.Namespace) -> dict[str, Any]:
    models = (SeparationSettings, MixSettings, ConversionSettings)
    return {name: value for model in models for name, value in given(options, model).items()}


def run(options: argparse.Namespace, console: Console) -> None:
    fields = given(options, MakeCover) | {"output": (output := absolute(options.output))}
    if names_folder(options.output):
        ending = video_suffix(options.song) if probe(options.song).has_video else ".mp3"
        ending = f".{fields['format']}" if "format" in fields else ending
        fields |= {"output": output / f"{options.song.stem}{ending}", "auto_named": True}
    console.run(cover_task(song_settings(options), **fields))
