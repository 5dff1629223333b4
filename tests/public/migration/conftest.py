import pytest

from dl4j_import.migration import running
from migrations import InProcess


@pytest.fixture
def repo(tmp_path, monkeypatch):
    monkeypatch.setattr(running, "Worker", InProcess)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "my repo").mkdir()
    return tmp_path / "my repo"
