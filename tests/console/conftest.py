import pytest

from support.console import browser, new_console  # noqa: F401


@pytest.fixture
def console(new_console, new_server):  # noqa: F811
    """Root's console on an empty server."""
    return new_console(new_server()).sign_in()
