"""`rvc uvr`: separate vocals, or serve that to other programs."""

import argparse

from rvc.cli.console import Console
from rvc.cli.flags import Commands, absolute, add_command, add_settings, given
from rvc.cli.help import show_default
from rvc.cli.many_files import run_many
from rvc.cli.serving import add_server_flags, server_settings
from rvc.core.errors import SettingsError
from rvc.core.workspace import Workspace
from rvc.workflows.separation import Separate, stem_folders
from rvc_uvr5.catalogue import list_models
from rvc_uvr5.settings import SeparationSettings

ORDER = 50


def register(commands: Commands) -> None:
    parser = add_command(commands, "uvr", "Separate vocals from music, reverb or echo.", run)
    add_steps_flag(parser, "-m", "--model", "--modelName")
    parser.add_argument(
        "-i", "--input", "--inputPath", nargs="+", type=absolute, metavar="PATH",
        help="audio or video files, a folder or a zip",
    )  # fmt: skip
    parser.add_argument(
        "-o", "--output", "--outputPath", type=absolute, metavar="DIR",
        help="gets the folders vocal and instrumental (default: output/uvr5_opt)",
    )  # fmt: skip
    for stem in ("vocal", "instrumental"):
        parser.add_argument(
            f"--{stem}-folder", type=absolute, metavar="DIR", default=argparse.SUPPRESS,
            help="another place for that folder",
        )  # fmt: skip
    add_settings(parser, Separate, ["format", "device"], {"format": ["-f"]})
    parser.add_argument("--list", action="store_true", help="show the models")
    parser.add_argument("--serve", action="store_true", help="serve the uvr_convert endpoint")
    add_server_flags(parser, 9873)


def add_steps_flag(parser: argparse.ArgumentParser, *flags: str) -> None:
    action = parser.add_argument(
        *flags, dest="steps", nargs="+", action="extend", metavar="MODEL",
        default=argparse.SUPPRESS,
        help=SeparationSettings.model_fields["steps"].description,
    )  # fmt: skip
    show_default(action, "vocals")
    add_settings(parser, SeparationSettings, ["half", "aggressiveness"])


def run(options: argparse.Namespace, console: Console) -> int:
    workspace = console.workspace
    settings = SeparationSettings.of(**given(options, SeparationSettings))
    if options.list:
        _list(workspace, console)
    elif options.serve:
        from rvc.ui.server.pages import serve_page
        from rvc.ui.server.uvr_service import build_service

        serve_page(
            workspace,
            server_settings(options),
            lambda jobs: build_service(jobs, getattr(options, "device", "auto"), settings.half),
            lambda url: console.say(console.t("Serving at {url}", url=url)),
            console.report,
            is_service=True,
        )
    elif options.input:
        fields = stem_folders(options.output, workspace) | given(options, Separate)
        task = Separate.of(sources=options.input, settings=settings, **fields)
        return run_many(task, console)
    else:
        raise SettingsError("Give a recording with -i, or use --list or --serve.")
    return 0


def _list(workspace: Workspace, console: Console) -> None:
    models = [
        {
            "name": model.name,
            "purpose": model.purpose,
            "architecture": model.architecture,
            "present": model.is_here(workspace),
            "megabytes": model.megabytes,
            "published_sdr_db": model.published_sdr_db,
            "licence": model.licence,
        }
        for model in list_models(workspace).values()
    ]
    lines = (
        f"{m['purpose']:10}{m['architecture']:10}{'here' if m['present'] else '':5}"
        f"{m['megabytes']:4} MB  {m['name']}  (licence: {m['licence'] or 'not stated'})"
        for m in models
    )
    console.result({"models": models}, "\n".join(lines))
