import pytest

from support.sources import build_samples


@pytest.fixture(scope="session")
def samples(tmp_path_factory):
    """The folder of container samples, and what each must give."""
    folder = tmp_path_factory.mktemp("samples")
    return folder, build_samples(folder)


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Writes a file under the current folder, which is a new one, and returns its name."""
    monkeypatch.chdir(tmp_path)

    def write(name, data):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(data)
        return name

    return write
