"""Run the command-line interface as `python -m toponymy`."""

from toponymy.cli import main

main()
