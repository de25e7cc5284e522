import pytest

from tests.citations.desk import Desk, RelayingSandbox
from tests.citations.mediawiki import KEELS_LOGIN, Person
from tests.conftest import service_or_skip


@pytest.fixture(scope="session")
def wiki_api():
    return service_or_skip("KEEL_TEST_WIKI_API", "the MediaWiki that scripts/mediawiki.sh starts")


@pytest.fixture(scope="session")
def other(wiki_api):
    return Person(wiki_api, "Other")


@pytest.fixture(scope="session")
def admin(wiki_api):
    return Person(wiki_api, "Admin")


@pytest.fixture
def desk(tmp_path):
    """On the sandbox's stand-in wiki."""
    with RelayingSandbox() as sandbox:
        desk = Desk(sandbox, sandbox.wiki, sandbox.env("wiki", "brave") | {"KEEL_HOME": str(tmp_path / "home")})
        yield desk
        desk.context.close()


@pytest.fixture
def real(desk, wiki_api, other):
    """On the real MediaWiki. Each test has a page of its own, so the same wiki can be used again."""
    desk.wiki = other
    settings = {"KEEL_WIKI_API_BASE": wiki_api, "KEEL_WIKI_OAUTH_TOKEN": "", "KEEL_REQUEST_TIMEOUT_SECONDS": "60"}
    desk.configure(**settings, **KEELS_LOGIN)
    return desk


@pytest.fixture
def relayed(real, wiki_api):
    """The same, with faults injected into the app `relay`."""
    real.sandbox.relay.target = wiki_api
    real.configure(**real.sandbox.relay.env())
    return real
