import pytest

from tests.support import judging
from tests.support.provider import Provider


@pytest.fixture
def provider(monkeypatch):
    """The configured model judge: a loopback server that answers validly until its script is replaced."""
    with Provider(judging.answer) as running:
        judging.use(running, monkeypatch)
        yield running
