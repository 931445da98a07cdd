"""The language of the command line."""

import locale
import os
import sys

from rvc_i18n.languages import ENGLISH, LANGUAGES, negotiate


def terminal_language() -> str:
    """That of RVC_LANGUAGE, else the system's, unless the terminal cannot show its letters."""
    code = negotiate(os.environ.get("RVC_LANGUAGE") or _system_locale())
    try:
        LANGUAGES[code].encode(getattr(sys.stderr, "encoding", None) or "utf-8")
    except UnicodeEncodeError:
        return ENGLISH
    return code


def _system_locale() -> str:
    chosen = next(filter(None, map(os.environ.get, ("LC_ALL", "LC_MESSAGES", "LANG"))), "")
    if sys.platform == "win32" and not chosen:
        import ctypes

        return locale.windows_locale.get(ctypes.windll.kernel32.GetUserDefaultUILanguage(), "")
    # As in gettext, LANGUAGE lists preferences, and the C locale overrules it.
    if chosen.partition(".")[0] in ("", "C", "POSIX"):
        return ""
    return f"{os.environ.get('LANGUAGE', '')}:{chosen}"
