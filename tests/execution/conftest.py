import pytest


@pytest.fixture(autouse=True)
def _in_tmp_path(tmp_path, monkeypatch):
    """Nipype writes its crash files and its own provenance to the current folder."""
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def gate(tmp_path):
    """A folder through which a test holds up toy nodes."""
    folder = tmp_path / "gate"
    folder.mkdir()
    yield folder
    for item in "abc":
        (folder / f"open-{item}").touch()
