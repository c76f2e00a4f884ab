"""A Hatch build hook that bundles the app and its data in the wheel. See `toponymy.paths`."""

from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

BUNDLED_PATHS = [
    "app.py", "pages", "assets", "checkpoints", "static", ".streamlit/config.toml",
    "LICENSE", "LICENSES", "NOTICE.md",  # the data's README files link to these
]  # fmt: skip


class BundleBuildHook(BuildHookInterface):  # type: ignore[type-arg]
    """Bundles `BUNDLED_PATHS`, except in an editable install, which reads the checkout."""

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        """Map the bundled paths into `toponymy/_bundle/`.

        Parameters
        ----------
        version
            The wheel variant: "standard" or "editable".
        build_data
            Hatch's build configuration, whose `force_include` is updated in place.
        """
        if version == "standard":
            build_data["force_include"] |= {
                path: f"toponymy/_bundle/{path}" for path in BUNDLED_PATHS
            }
