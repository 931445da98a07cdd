"""The command-line options that the quality benchmarks share."""

import json
from argparse import ArgumentParser, Namespace
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from benchmarks.quality.judges import RATE_HZ
from rvc.core.settings.conversion import ConversionSettings


def add_settings_option(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--set", nargs="+", default=[], metavar="NAME=VALUE", help="such as index_rate=1"
    )


def add_shared_options(parser: ArgumentParser) -> None:
    add_settings_option(parser)
    parser.add_argument("--json", type=Path, help="write every clip's scores here")


def chosen_settings(arguments: Namespace) -> ConversionSettings:
    changes = dict(each.split("=", 1) for each in arguments.set)
    return ConversionSettings(auto_pitch="speech", output_rate=RATE_HZ).changed(**changes)


def write_scores(arguments: Namespace, results: Mapping[str, Sequence[Any]]) -> None:
    if arguments.json:
        rows = {label: list(map(asdict, scores)) for label, scores in results.items()}
        arguments.json.write_text(json.dumps(rows, indent=1), "utf-8")
