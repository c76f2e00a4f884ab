import json
import shlex

import pytest
from typer.main import get_command

from toponymy.cli import cli
from toponymy.paths import CHECKPOINTS_DIRECTORY


@pytest.mark.parametrize("model", ["tagger", "stems", "derivation", "switzerland"])
def test_command_in_shipped_card_parses(model):
    card = json.loads((CHECKPOINTS_DIRECTORY / model / "card.json").read_bytes())
    program, command_name, *arguments = shlex.split(card["command"])
    assert program == "toponymy"
    get_command(cli).commands[command_name].make_context(command_name, arguments)


@pytest.mark.parametrize("command", ["train-tagger", "train-stems"])
def test_second_path_after_score_is_not_used_for_training(run_command, command):
    result = run_command(command, "train.txt", "--out", "out", "--score", "a.txt", "b.txt")
    assert result.returncode == 1
    assert "--score takes one path, but “b.txt” follows it" in result.stderr
