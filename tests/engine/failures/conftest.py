import pytest

from engine.failures.conventions import FILE_NAME, conventions


@pytest.fixture
def own(private_home):
    """Writes the user's file of conventions, which then takes effect."""

    def write(content):
        private_home.mkdir(exist_ok=True)
        data = content.encode() if isinstance(content, str) else content
        (private_home / FILE_NAME).write_bytes(data)
        conventions.cache_clear()
        return conventions()

    yield write
    conventions.cache_clear()
