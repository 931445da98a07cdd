"""`rvc verify`: try the real weights on this computer."""

import argparse

from rvc.cli.console import Console
from rvc.cli.flags import Commands, add_command, add_settings
from rvc.core.errors import SettingsError, explain
from rvc.core.files import scratch_folder
from rvc.core.task import Task
from rvc_i18n import mark

ORDER = 92


def register(commands: Commands) -> None:
    summary = mark("Download the official models, and check every engine with them.")
    parser = add_command(commands, "verify", summary, run)
    parser.add_argument(
        "checks", nargs="*", metavar="CHECK",
        help="downloads, pitch, words, precision, speed, onnx, separation, training (default: all)",
    )  # fmt: skip
    parser.add_argument("-m", "--voice", help="an RVC voice (default: the pretrained generator)")
    add_settings(parser, Task)


def run(options: argparse.Namespace, console: Console) -> int:
    from rvc.workflows.verification import CHECKS, Bench

    for name in set(options.checks) - CHECKS.keys():
        raise SettingsError(
            "There is no check called {name}. Choose from {choices}.",
            name=name,
            choices=", ".join(CHECKS),
        )
    workspace, findings = console.workspace, []
    with scratch_folder(workspace.cache) as scratch:
        device = getattr(options, "device", "auto")
        bench = Bench(workspace, scratch, device, options.voice, console.report)
        for name in options.checks or CHECKS:
            try:
                passed, detail = CHECKS[name](bench)
            except Exception as error:
                passed, detail = False, str(explain(error))
            findings.append((name, "ok" if passed else "problem", detail))
    return console.checks(findings)
