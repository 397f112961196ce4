import pytest

from experiments.label_writers import generate


@pytest.fixture(scope="session")
def images():
    return generate(6, 30)


@pytest.fixture
def tree(tmp_path):
    """Write {relative path: text or bytes} under a new folder, and return that."""

    def write(files):
        root = tmp_path / "home" / "set"
        for name, content in files.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return root

    return write
