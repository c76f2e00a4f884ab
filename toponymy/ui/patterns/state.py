"""The per-session state of the Patterns page."""

from dataclasses import dataclass, field

from toponymy.io.input_file import InputFile


@dataclass
class PatternsState:
    """A session's state of the Patterns page.

    Attributes
    ----------
    region_id
        The region in the previous run.
    geonames_dump
        The latest country file that was fetched from GeoNames.
    private_params
        For the upload and GeoNames source options, the substitute for the query parameters.
    dataset_ids
        For the same options, the id of the dataset that the area in `private_params` refers to.
    """

    region_id: str | None = None
    geonames_dump: InputFile | None = None
    private_params: dict[str, dict[str, str]] = field(default_factory=dict)
    dataset_ids: dict[str, str] = field(default_factory=dict)
