"""Skipping, with the reason, what only some systems can try."""

import sys

import pytest


def not_on_windows(reason):
    return pytest.mark.skipif(sys.platform == "win32", reason=reason)


def only_on_linux(reason):
    return pytest.mark.skipif(sys.platform != "linux", reason=reason)
