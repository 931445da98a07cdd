"""The names that the manual shows are a promise, and public_interface.txt records them.

After documenting a new one, run `python -m tests.project.test_public_interface`. A line is changed
or removed only by hand, together with an upgrade step in the changelog.
"""

import argparse
import inspect
import re
from pathlib import Path
from types import SimpleNamespace

import pytest

import rvc
from rvc.api.app import create_app
from rvc.api.errors import STATUSES
from rvc.api.live import ROUTE
from rvc.cli import build_parser
from rvc.core.settings.server import ServerSettings
from rvc.core.workspace import Workspace
from rvc.modules.onnx.export import export_onnx
from rvc.modules.uvr5.modules import UVR
from rvc.modules.vc.modules import VC
from rvc.wrapper.api import inference
from tests.support.reference import ROOT

SNAPSHOT = Path(__file__).with_name("public_interface.txt")
MANUAL = [ROOT / "README.md", *(set(ROOT.glob("docs/*.md")) - {ROOT / "docs/architecture.md"})]
ON_EVERY_COMMAND = {"--json", "--workspace"}
ALWAYS = None  # in place of a name to look for in the manual


def signature(name, function):
    parameters = inspect.signature(function).parameters.values()
    bare = [each.replace(annotation=each.empty) for each in parameters if each.name != "self"]
    shown = [
        each.replace(default=...) if inspect.isfunction(each.default) else each for each in bare
    ]
    return f"{name}{inspect.Signature(shown)}"


def library():
    for name in rvc.__all__:
        value = getattr(rvc, name)
        if not inspect.isclass(value):
            yield signature(f"rvc.{name}", value), name
            continue
        yield f"rvc.{name}", name
        if name.endswith("Settings"):
            for key, field in value.model_fields.items():
                yield f"rvc.{name}.{key} = {field.default!r}", key
        elif name in ("Voice", "Result", "Stream", "Training"):
            for key, member in vars(value).items():
                path = f"rvc.{name}.{key}"
                if not key.startswith("_"):
                    line = signature(path, member) if inspect.isfunction(member) else path
                    yield line, key if name == "Result" else f".{key}"


def commands(parser):
    yield parser
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for command in action.choices.values():
                yield from commands(command)


def flags():
    for command in commands(build_parser()):
        yield command.prog, ALWAYS
        for spellings in (action.option_strings for action in command._actions):
            if spellings and not {"-h", *ON_EVERY_COMMAND} & set(spellings):
                for flag in spellings:
                    yield f"{command.prog} {' '.join(spellings)}", flag


def adapters():
    for owner in (VC, UVR):
        for name, method in vars(owner).items():
            if not name.startswith("_"):
                yield signature(f"{owner.__module__}.{owner.__name__}.{name}", method), ALWAYS
    yield signature(f"{export_onnx.__module__}.export_onnx", export_onnx), ALWAYS


def routes():
    app = create_app(SimpleNamespace(workspace=Workspace.locate()), ServerSettings())
    app.include_router(inference.router)
    description = app.openapi()

    def fields(part):
        for name in re.findall(r"#/components/schemas/(\w+)", str(part)):
            yield from description["components"]["schemas"][name].get("properties", ())

    for path, methods in description["paths"].items():
        for method, route in methods.items():
            title = f"http {method.upper()} {re.sub(r'{.*?}', '*', path)}"
            yield title, ALWAYS
            query = [each["name"] for each in route.get("parameters", ()) if each["in"] == "query"]
            for name in (*query, *fields(route.get("requestBody"))):
                yield f"{title} takes {name}", ALWAYS if path == "/inference" else name
            if method == "get" and not path.endswith("/jobs"):
                for name in fields(route["responses"]["200"]):
                    yield f"{title} gives {name}", name
    yield from ((f"http error {code} {status}", code) for code, status in STATUSES.items())
    yield f"websocket {ROUTE}", ALWAYS


def interface():
    """Each line, with the name by which the manual would show it."""
    return [*library(), *adapters(), *flags(), *routes()]


def documented(lines, pages=MANUAL):
    """A setting has one name, whether it is shown as a keyword, a field or a flag."""

    def plain(name):
        return name.removeprefix("--").removeprefix("no-").replace("-", "_")

    text = "\n".join(page.read_text("utf-8") for page in pages)
    code = " ".join(re.findall(r"(?s)```.*?```|`[^`]+`", text))
    shown = set(map(plain, re.findall(r"-*\w[\w-]*", code) + re.findall(r"\.\w+", code)))
    return {line for line, name in lines if name is ALWAYS or plain(name) in shown}


def recorded():
    return set(SNAPSHOT.read_text("utf-8").splitlines())


@pytest.fixture(scope="module")
def lines():
    return interface()


def test_nothing_on_record_has_gone_or_changed(lines):
    assert recorded() - {line for line, _ in lines} == set()


def test_all_that_the_manual_shows_is_on_record(lines):
    assert documented(lines) - recorded() == set()


def test_every_command_takes_json_and_a_workspace():
    for command in commands(build_parser()):
        if command.get_default("run"):
            assert set(command._option_string_actions) >= ON_EVERY_COMMAND, command.prog


if __name__ == "__main__":
    SNAPSHOT.write_text("\n".join(sorted(recorded() | documented(interface()))) + "\n", "utf-8")
