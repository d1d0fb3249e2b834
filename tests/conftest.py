import os
import signal
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

# The peers and the tests need cce's cap on the hub's timeouts, and ONNX Runtime's telemetry off.
import cce.models.huggingface.engines  # noqa: F401
from tests import services

if os.environ.get("PYTEST_XDIST_WORKER"):  # each worker has a core; more threads only wait
    os.environ["OMP_NUM_THREADS"] = "1"

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _isolated(tmp_path_factory):
    """No test sees the user's cache or keys."""
    # A suite started in the background ignores Ctrl-C, and its children would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CCE_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
        for name in list(os.environ):
            if name.startswith(("OPENAI_", "MISTRAL_", "GOOGLE_")):
                patch.delenv(name)
        # Or a model's first run would be on torch, and differ from the next in its last digits.
        patch.setenv("CCE_ENGINE", "onnx")
        yield


@pytest.fixture(autouse=True)
def _in_own_folder(tmp_path, monkeypatch, request):
    monkeypatch.setenv("CCE_TEST_IS_FULL", "yes" * bool(request.node.get_closest_marker("full")))
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("CCE_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """tiny("bert") is the folder of a small model with random weights."""
    from tests.tiny_models import Workshop

    return Workshop(tmp_path_factory.mktemp("models"))


@pytest.fixture
def service(empty_cache):
    with services.Service() as server:
        yield server


def pytest_collection_modifyitems(items):
    """The longest tests go first, so that no worker is left alone with one at the end."""
    longest = ("test_reference.py", "test_reproduce.py")
    items.sort(key=lambda item: item.path.name not in longest)
