import sys
from contextlib import suppress

import pytest

from toponymy.training.loop import open_resumable_run


@pytest.mark.parametrize("is_interrupted", [False, True])
def test_run_restores_denormal_arithmetic(tmp_path, is_interrupted):
    with suppress(KeyboardInterrupt), open_resumable_run(tmp_path / "out", b"", 0, lambda *_: None):
        if is_interrupted:
            raise KeyboardInterrupt
    assert sys.float_info.min / 2 > 0
