"""The `toponymy` command. Commands import their libraries when they run, so `--help` is fast."""

import gc
import logging
import sys
from typing import NoReturn

import typer

from toponymy.cli import app, atlas, derive, tag, train, train_models
from toponymy.cli.shutdown import exit_without_teardown
from toponymy.cli.streams import check_stdout, defer_write_errors
from toponymy.errors import ToponymyError
from toponymy.runtime.signals import exit_on_termination

cli = typer.Typer(
    help="Locate and generate place names, map naming borders, tag the places in a text, and "
    "infer which features are named after which.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
cli.command("app")(app.start_app)
cli.command("locate")(atlas.locate_names)
cli.command("generate")(atlas.generate_names)
cli.command("borders")(atlas.show_borders)
cli.command("tag")(tag.tag_texts)
cli.command("derive")(derive.derive_links)
cli.command("train")(train.train_atlas)
cli.command("evaluate")(train.evaluate_atlas)
cli.command("train-tagger")(train_models.train_tagger)
cli.command("train-stems")(train_models.train_stems)
cli.command("train-derivation")(train_models.train_derivation)
cli.command("join-excerpts")(train_models.join_excerpts)


def main() -> NoReturn:
    """Run the command in `sys.argv` and end the process with its exit status."""
    gc.set_threshold(100_000)  # imports allocate many objects and little garbage
    exit_without_teardown(run_command_line())


def run_command_line() -> int:
    """Run the command in `sys.argv`, printing an expected error as one line on standard error.

    Returns
    -------
    int
        The exit status: 0 on success, 1 for bad input or a failed write, 2 for a usage error, and
        128 plus the signal number for a signal or a broken pipe.
    """
    logging.basicConfig(format="%(message)s")
    try:
        with exit_on_termination(), defer_write_errors():
            try:
                cli(prog_name="toponymy")
            except SystemExit as exit_request:
                if not exit_request.code:
                    check_stdout()
                raise
    except (ToponymyError, OSError) as error:
        return _report_failure(f"Error: {error}")
    except SystemExit as exit_request:
        code = exit_request.code or 0
        return code if isinstance(code, int) else _report_failure(code)
    return 0


def _report_failure(message: str) -> int:
    """Print `message` on standard error, if that is writable, and return the exit status 1."""
    with defer_write_errors():
        sys.stderr.write(f"{message}\n")
    return 1
