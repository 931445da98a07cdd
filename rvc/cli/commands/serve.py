"""`rvc serve`, which is also `rvc-api`: the HTTP API without the app."""

import argparse

from rvc.cli.console import Console
from rvc.cli.flags import Commands, add_command
from rvc.cli.serving import add_server_flags, server_settings

ORDER = 80


def register(commands: Commands) -> None:
    add_server_flags(add_command(commands, "serve", "Serve the HTTP API alone.", run), 8000)


def run(options: argparse.Namespace, console: Console) -> None:
    from rvc.api.serving import serve
    from rvc.wrapper.api.inference import router

    serve(
        console.workspace,
        server_settings(options),
        lambda app, _: app.include_router(router),
        lambda url: console.say(console.t("Serving at {url}", url=url)),
        console.report,
    )
