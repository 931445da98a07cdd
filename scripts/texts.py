"""Find every text for users in the source, and keep i18n/rvc_i18n/locale/*.json in step with it.

    python scripts/texts.py missing [CODE...]   print `number<TAB>English` for each that is lacking
    python scripts/texts.py merge FILE...       add `[code]` sections of `number<TAB>translation`
    python scripts/texts.py prune               drop translations of texts that are gone
    python scripts/texts.py check               report what the test would
    python scripts/texts.py show WORD [CODE...] print existing translations, to keep terms the same

`missing` remembers its numbers, so the source may change before `merge`.
"""

import argparse
import ast
import json
import re
import sys
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from string import Formatter

from rvc_i18n import LANGUAGES
from rvc_i18n.catalogues import FOLDER

ROOT = Path(__file__).resolve().parent.parent
CODES = [code for code in LANGUAGES if code != "en"]
NUMBERS = ROOT / "build" / "text-numbers.json"

_PACKAGES = ("rvc", "infer", "train", "uvr5")
# These may also be given a text that was collected where it was written.
_PASSING_ON = {"t", "Message", "Progress"}
_TAKING_LITERALS = {"message", "notice", "mark"}


@dataclass
class Texts:
    """`keys` is in the order of the source, so that neighbours give a translator the context."""

    keys: dict[str, None] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)


def read_sources() -> dict[str, str]:
    paths = (path for package in _PACKAGES for path in sorted((ROOT / package).rglob("*.py")))
    return {path.relative_to(ROOT).as_posix(): path.read_text(encoding="utf-8") for path in paths}


def collect(sources: Mapping[str, str]) -> Texts:
    nodes = {name: list(ast.walk(ast.parse(source, name))) for name, source in sources.items()}
    everything = [node for each in nodes.values() for node in each]
    takers = _TAKING_LITERALS | _error_classes(everything)
    # A `template` is that of another message, and so was collected where it was written.
    known = {"template", *_marked_constants(everything)}
    texts = Texts()
    for name, found in nodes.items():
        calls = (node for node in found if isinstance(node, ast.Call))
        for call in sorted(calls, key=lambda call: (call.lineno, call.col_offset)):
            passes_on = _name(call.func) in _PASSING_ON
            for text in _arguments(call, takers):
                if isinstance(text, ast.Constant) and isinstance(text.value, str):
                    texts.keys[text.value] = None
                elif _is_assembled(text) or not (passes_on or _name(text) in known):
                    texts.problems.append(f"{name}:{text.lineno}: write this text as one literal")
    texts.keys.pop("", None)
    return texts


def _name(node: ast.expr) -> str:
    return getattr(node, "id", None) or getattr(node, "attr", "")


def _error_classes(nodes: list[ast.AST]) -> set[str]:
    classes = [node for node in nodes if isinstance(node, ast.ClassDef)]
    known = {"RvcError"}
    while new := {each.name for each in classes if known & set(map(_name, each.bases))} - known:
        known |= new
    return known


def _arguments(call: ast.Call, takers: set[str]) -> Iterator[ast.expr]:
    name, named = _name(call.func), {each.arg: each.value for each in call.keywords}
    if name == "Field":
        given = [named[key] for key in ("title", "description") if key in named]
    elif name in ("add_argument", "add_parser") and "help" in named:
        given = [named["help"]] * isinstance(named["help"], ast.Constant)
    elif name in ("add_command", "add_action", "add_stage", "add_argument_group"):
        given = [each for each in call.args if isinstance(each, ast.Constant)][-1:]
        given = given if name == "add_argument_group" or given == call.args[2:3] else []
    elif name in takers or name in _PASSING_ON:
        given = call.args[:1] or [named[key] for key in ("stage", "template") if key in named]
        if name == "Progress":
            given += [named["unit"]] if "unit" in named else call.args[4:]
    else:
        given = []
    while given:
        text = given.pop(0)
        if isinstance(text, ast.IfExp):
            given += [text.body, text.orelse]
        elif not isinstance(text, ast.Starred):
            yield text


def _is_assembled(text: ast.expr) -> bool:
    is_formatted = isinstance(text, ast.Call) and _name(text.func) in ("format", "join")
    return is_formatted or isinstance(text, ast.JoinedStr | ast.BinOp | ast.BoolOp)


def _marked_constants(nodes: list[ast.AST]) -> Iterator[str]:
    for node in nodes:
        match node:
            case ast.Assign(targets=[ast.Name(id=name)], value=ast.Call(func=ast.Name(id="mark"))):
                yield name


def placeholders(text: str) -> set[tuple[str, str | None, str | None]]:
    return {(name, *rest) for _, name, *rest in Formatter().parse(text) if name is not None}


def fault(english: str, translation: str) -> str | None:
    if not translation.strip():
        return "is empty"
    try:
        if placeholders(translation) != placeholders(english):
            return "has other placeholders"
    except ValueError:
        return "has an unmatched brace"
    flags = re.findall(r"(?<![\w-])--[a-z][a-z-]*|\bRVC_[A-Z]+", english)
    return "lacks a flag or variable" if any(flag not in translation for flag in flags) else None


def faults(keys: Mapping[str, None], catalogue: Mapping[str, str]) -> list[str]:
    found = [f"{key!r} is missing" for key in keys if key not in catalogue]
    for key, translation in catalogue.items():
        if problem := fault(key, translation) if key in keys else "is no longer in the source":
            found.append(f"{key!r} {problem}")
    return found


def load(code: str) -> dict[str, str]:
    path = FOLDER / f"{code}.json"
    return json.loads(path.read_text(encoding="utf-8")) if path.exists() else {}


def save(code: str, catalogue: Mapping[str, str]) -> None:
    text = json.dumps(catalogue, ensure_ascii=False, indent=0, sort_keys=True)
    (FOLDER / f"{code}.json").write_text(text + "\n", encoding="utf-8", newline="\n")


def _numbered() -> list[str]:
    return json.loads(NUMBERS.read_text(encoding="utf-8")) if NUMBERS.exists() else []


def missing(*codes: str) -> list[str]:
    catalogues, numbered = [load(code) for code in codes or CODES], _numbered()
    for key in collect(read_sources()).keys:
        if any(key not in catalogue for catalogue in catalogues):
            if key not in numbered:
                numbered.append(key)
            print(numbered.index(key), key.replace("\n", r"\n"), sep="\t")
    NUMBERS.parent.mkdir(exist_ok=True)
    NUMBERS.write_text(json.dumps(numbered), encoding="utf-8")
    return []


def merge(*files: str) -> list[str]:
    """Take the sound lines, and return what is wrong with the others."""
    catalogues, problems = {code: load(code) for code in CODES}, []
    numbered = {str(number): key for number, key in enumerate(_numbered())}
    for file in files:
        code = Path(file).stem
        for line in filter(str.strip, Path(file).read_text(encoding="utf-8").splitlines()):
            number, *rest = line.split(maxsplit=1)
            translation = "".join(rest).strip().replace(r"\n", "\n")
            if number.startswith("["):
                code = number.strip("[]")
            elif code not in catalogues or number not in numbered:
                problems.append(f"{code} {number}: no such language or number")
            elif problem := fault(numbered[number], translation):
                problems.append(f"{code} {number} {problem}: {numbered[number]}")
            else:
                catalogues[code][numbered[number]] = translation
    for code, catalogue in catalogues.items():
        save(code, catalogue)
    return problems


def prune() -> list[str]:
    keys = collect(read_sources()).keys
    for code in CODES:
        save(code, {key: text for key, text in load(code).items() if key in keys})
    return []


def check() -> list[str]:
    texts = collect(read_sources())
    codes = Counter[str]()
    for code in CODES:
        codes.update(faults(texts.keys, load(code)))
    return texts.problems + [f"{problem} (languages: {n})" for problem, n in codes.items()]


def show(word: str, *codes: str) -> list[str]:
    catalogues = {code: load(code) for code in codes or CODES}
    for key in dict.fromkeys(key for catalogue in catalogues.values() for key in catalogue):
        if re.search(word, key, re.IGNORECASE):
            print(key, *(each.get(key, "?") for each in catalogues.values()), sep=" | ")
    return []


def main() -> int:
    commands = {command.__name__: command for command in (missing, merge, prune, check, show)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("command", choices=commands)
    parser.add_argument("arguments", nargs="*")
    options = parser.parse_args()
    problems = commands[options.command](*options.arguments)
    for problem in problems:
        print(problem, file=sys.stderr)
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
