"""Maintainers' commands. They are not part of the wheel."""

import toponymy  # noqa: F401 (disables telemetry before a module imports any dependency)
