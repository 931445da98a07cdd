import os
from unittest import mock

import pytest


@pytest.fixture
def environment():
    """Undo whatever a .env file sets."""
    with mock.patch.dict(os.environ):
        yield os.environ
