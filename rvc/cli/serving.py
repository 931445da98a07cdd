"""The flags of every command that starts a server."""

import argparse

from rvc.cli.flags import add_settings, given
from rvc.core.server_settings import ServerSettings


def add_server_flags(parser: argparse.ArgumentParser, port: int) -> None:
    group = parser.add_argument_group("server")
    group.add_argument("--port", type=int, default=port, metavar="N", help=f"(default: {port})")
    add_settings(
        group, ServerSettings, [name for name in ServerSettings.model_fields if name != "port"]
    )


def server_settings(options: argparse.Namespace) -> ServerSettings:
    return ServerSettings.of(**given(options, ServerSettings))
