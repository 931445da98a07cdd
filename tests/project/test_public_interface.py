"""What is listed here is a promise: lines may be added, but never changed or removed.

After adding to the interface, run `python -m tests.project.test_public_interface`.
"""

import argparse
import inspect
from pathlib import Path
from types import SimpleNamespace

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

SNAPSHOT = Path(__file__).with_name("public_interface.txt")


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
            yield signature(f"rvc.{name}", value)
        elif hasattr(value, "model_fields"):
            for key, field in value.model_fields.items():
                yield f"rvc.{name}.{key} = {field.default!r}"
        else:
            yield f"rvc.{name}"
            for key, member in vars(value).items():
                if not key.startswith("_"):
                    path = f"rvc.{name}.{key}"
                    yield signature(path, member) if inspect.isfunction(member) else path


def commands(parser):
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for command in action.choices.values():
                yield from commands(command)
        elif action.dest != "help":
            yield f"{parser.prog} {' '.join(action.option_strings) or action.dest.upper()}"


def adapters():
    for owner in (VC, UVR):
        for name, method in vars(owner).items():
            if not name.startswith("_"):
                yield signature(f"{owner.__module__}.{owner.__name__}.{name}", method)
    yield signature(f"{export_onnx.__module__}.export_onnx", export_onnx)


def routes():
    app = create_app(SimpleNamespace(workspace=Workspace.locate()), ServerSettings())
    app.include_router(inference.router)
    description = app.openapi()
    for path, methods in description["paths"].items():
        for method, route in methods.items():
            yield f"http {method.upper()} {path}"
            for parameter in route.get("parameters", ()):
                yield f"http {method.upper()} {path} ?{parameter['name']}"
    for name, schema in description["components"]["schemas"].items():
        yield from (f"http {name}.{field}" for field in schema.get("properties", ()))
    yield from (f"http error {code} {status}" for code, status in STATUSES.items())
    yield f"websocket {ROUTE}"


def interface():
    return sorted([*library(), *adapters(), *commands(build_parser()), *routes()])


def test_the_public_interface_is_the_one_on_record():
    assert interface() == SNAPSHOT.read_text(encoding="utf-8").splitlines()


if __name__ == "__main__":
    SNAPSHOT.write_text("\n".join(interface()) + "\n", encoding="utf-8")
