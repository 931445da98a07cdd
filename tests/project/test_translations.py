"""When one of these fails, see "Adding a text" in docs/languages.md."""

import io
import json
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from rvc.cli import main
from rvc.cli.console import Console
from rvc.core.errors import SettingsError
from rvc.core.events import Progress, notice
from rvc.core.settings.conversion import ConversionSettings
from rvc_i18n import LANGUAGES, Message, current_language, duration, message, negotiate, speaking, t
from rvc_i18n.catalogues import FOLDER
from rvc_i18n.terminal import terminal_language
from scripts import texts


@pytest.fixture(scope="module")
def collected():
    return texts.collect(texts.read_sources())


def test_every_text_is_a_literal(collected):
    assert collected.problems == []


def test_every_language_but_english_has_a_catalogue():
    assert {path.stem for path in FOLDER.iterdir()} == LANGUAGES.keys() - {"en"}


@pytest.mark.parametrize("code", texts.CODES)
def test_a_catalogue_holds_every_text_and_no_other_with_its_placeholders(collected, code):
    assert texts.faults(collected.keys, texts.load(code)) == []


@pytest.mark.parametrize(
    ("catalogue", "complaint"),
    [
        ({}, "is missing"),
        ({"{a:.0f} --b": "{a:.0f} --b", "Gone": "Parti"}, "no longer in the source"),
        ({"{a:.0f} --b": " "}, "is empty"),
        ({"{a:.0f} --b": "{c:.0f} --b"}, "other placeholders"),
        ({"{a:.0f} --b": "{a} --b"}, "other placeholders"),
        ({"{a:.0f} --b": "{a:.0f --b"}, "unmatched brace"),
        ({"{a:.0f} --b": "{a:.0f} --c"}, "lacks a flag"),
    ],
)
def test_a_faulty_catalogue_is_caught(catalogue, complaint):
    (found,) = texts.faults({"{a:.0f} --b": None}, catalogue)
    assert complaint in found


def test_the_collector_finds_each_kind_of_text_and_refuses_assembled_ones():
    source = (
        "class Deep(Shallow): ...\n"
        "class Shallow(RvcError): ...\n"
        "Deep('a'); t('b' if x else 'c'); Field(title='d', description='e'); t(stage)\n"
        "Progress('f', unit='g'); notice('h'); mark('i'); print('not for users')\n"
        "t(f'{x}')\n"
        "Deep(reason)\n"
        "message('j' + x)\n"
    )
    found = texts.collect({"x.py": source})
    assert list(found.keys) == list("abcdefghi")
    assert [problem.split(":")[1] for problem in found.problems] == ["5", "6", "7"]


@pytest.mark.parametrize(
    ("wanted", "code"),
    [
        ("pt-BR,pt;q=0.9,en;q=0.8", "pt"),
        ("de-DE,de;q=0.9,fr;q=0.8,en;q=0.7", "fr"),
        ("en;q=0.5, KO;q=0.9", "ko"),
        ("en-GB,ja", "en"),
        ("ru;q=0", "en"),
        ("zh-Hans-CN", "zh"),
        ("tr_TR.UTF-8", "tr"),
        ("est", "en"),
        ("C", "en"),
        ("", "en"),
        ("*;q=,;;", "en"),
    ],
)
def test_negotiate(wanted, code):
    assert negotiate(wanted) == code


def test_the_help_and_durations_are_translated(monkeypatch, capsys):
    monkeypatch.setenv("RVC_LANGUAGE", "ru")
    with pytest.raises(SystemExit):
        main(["infer", "--help"])
    shown = " ".join(capsys.readouterr().out.split())
    assert shown.startswith("использование: rvc infer") and "(по умолчанию: 0.75)" in shown
    assert "файл или папка для нескольких результатов" in shown
    with speaking("ru"):
        assert [t(duration(each)) for each in (120, 300)] == ["2 минуты", "5 минут"]


def test_t_translates_nested_messages_but_never_a_users_value():
    said = message("Skipped {name}: {cause}", name="Stop {0}", cause=message("Stop"))
    with speaking("fr"):
        assert t(Message.from_json(said.to_json())) == "Stop {0} ignoré : Arrêter"
        assert t("Skipped {name}: {cause}", name="Stop", cause="") == "Stop ignoré : "
        assert t("Unknown {x}", x=1) == "Unknown 1"
        assert str(said) == "Skipped Stop {0}: Stop"
    assert (current_language(), t("Stop")) == ("en", "Stop")


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"protect": 2}, "debe ser como máximo 0.5"),
        ({"seed": "x"}, "debe ser un número entero"),
        ({"precision": "x"}, "debe ser uno de estos: 'auto', 'exact'"),
        ({"output_rate": 100}, "usa 0 o al menos 16000"),
    ],
)
def test_a_refused_setting_is_explained_in_the_language(values, cause):
    with pytest.raises(SettingsError) as refusal, speaking("es"):
        ConversionSettings.of(**values)
    with speaking("es"):
        assert cause in t(refusal.value.message)


def test_a_command_fails_in_the_users_language_but_its_json_stays_english(monkeypatch, capsys):
    monkeypatch.setenv("RVC_LANGUAGE", "ru")
    assert main(["models", "--download", "nope", "--json"]) == 1
    printed = capsys.readouterr()
    assert printed.err.startswith("Ошибка: Модели с именем nope нет")
    assert json.loads(printed.out)["error"].startswith("There is no model called nope")


def test_progress_and_notices_are_translated_from_any_thread(monkeypatch, capsys):
    monkeypatch.setenv("RVC_LANGUAGE", "ja")
    console = Console(as_json=True)
    events = [Progress("Training", 1, 4, "1/4", unit="Epoch"), notice("Nothing is clipped.")]
    with ThreadPoolExecutor(1) as pool:
        list(pool.map(console.report, events))
    console.result({}, "")
    printed = capsys.readouterr()
    assert printed.err.splitlines() == ["学習中 エポック 1/4 25%", "お知らせ: 音割れはありません。"]
    assert json.loads(printed.out) == {"notices": ["Nothing is clipped."]}


@pytest.mark.parametrize(
    ("variables", "encoding", "code"),
    [
        ({"LANG": "ko_KR.UTF-8"}, "utf-8", "ko"),
        ({"LANG": "ko_KR.UTF-8"}, "ascii", "en"),
        ({"LANG": "ko_KR.UTF-8", "RVC_LANGUAGE": "tr"}, "utf-8", "tr"),
        ({"LANG": "de_DE.UTF-8", "LANGUAGE": "de:fr"}, "utf-8", "fr"),
        ({"LANG": "ko_KR.UTF-8", "LANGUAGE": "ko", "LC_ALL": "C"}, "utf-8", "en"),
    ],
)
def test_the_terminals_language(monkeypatch, variables, encoding, code):
    for name in ("RVC_LANGUAGE", "LANGUAGE", "LC_ALL", "LC_MESSAGES", "LANG"):
        monkeypatch.setenv(name, variables.get(name, ""))
    monkeypatch.setattr(sys, "stderr", io.TextIOWrapper(io.BytesIO(), encoding))
    assert terminal_language() == code
