import pytest

from core.synthesis.types import CompletionRequest, collect_views
from tests.support.completion import CAMERAS, STANDARD, create_test_engine


@pytest.fixture(scope="session")
def standard_events():
    request = CompletionRequest.from_cameras(CAMERAS, STANDARD, previews=True)
    return list(create_test_engine().complete(request))


@pytest.fixture(scope="session")
def standard_views(standard_events):
    return collect_views(standard_events)
