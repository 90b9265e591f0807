import pytest

from donegate.oracles import Comparing, Looking
from donegate.oracles.folder import FilesTarget
from donegate.oracles.pdf import PdfBlock, PdfObservation, PdfOracle


@pytest.fixture
def target(tmp_path):
    return FilesTarget(kind="files", root=str(tmp_path), timeout=120)


@pytest.fixture
def judge(target):
    """The check of the block's last key on these bytes; with no key, the check of the file."""

    def run(data, **keys):
        (target.folder / "a.pdf").write_bytes(data)
        oracle, block = PdfOracle(), PdfBlock(target="out", path="a.pdf", **keys)
        stored = oracle.look(block, target, Looking()).model_dump_json()
        seen = PdfObservation.model_validate_json(stored)
        return oracle.compare(block, target, seen, Comparing()).checks[-1]

    return run
