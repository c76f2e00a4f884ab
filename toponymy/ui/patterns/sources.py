"""Select and load the names that Patterns counts. Private datasets stay in their session."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from weakref import WeakKeyDictionary

import streamlit as st

from toponymy.geo.features.point_reader import PointReadOptions
from toponymy.geo.gazetteer import get_country_names
from toponymy.geo.place_index import PlaceIndex
from toponymy.names.atlas import Atlas
from toponymy.names.large.checkpoint import LargeCheckpoint
from toponymy.patterns import geonames_client, lists
from toponymy.patterns.counted import CountedNames, UncountablePatternError
from toponymy.patterns.examples import build_example_query
from toponymy.patterns.source import NameSource
from toponymy.types import IntArray
from toponymy.ui import upload_options, uploads
from toponymy.ui.patterns.state import PatternsState
from toponymy.ui.state import atlas_cache, session_cache
from toponymy.ui.state.session import get_session_state

ATLAS_OPTION = "Atlas"
TOWNS_OPTION = "Towns"
UPLOAD_OPTION = "Your file"
GEONAMES_OPTION = "GeoNames"
SOURCE_OPTIONS = ATLAS_OPTION, TOWNS_OPTION, UPLOAD_OPTION, GEONAMES_OPTION
AREA_PARAMS = ("area", "outline")
_UPLOAD_KEY = "patterns-file"
_UPLOAD_CACHE_KEY = "patterns-upload-dataset"
_GEONAMES_CACHE_KEY = "patterns-geonames-dataset"


@dataclass(eq=False)
class NameDataset:
    """A source of names, with what the page needs to display it.

    Attributes
    ----------
    source
        The names.
    notes
        Sentences for the map's caption.
    private_params
        The substitute for the query parameters if the names are private; otherwise None.
    """

    source: NameSource
    notes: list[str]
    private_params: dict[str, str] | None

    @cached_property
    def example_query(self) -> str:
        """A query of suffixes that are regionally distinctive in these names."""
        with st.spinner("Looking for telltale endings…"):
            return build_example_query(self.source)

    @cached_property
    def areas(self) -> dict[str, IntArray]:
        """Unit indices by area name, or by unit name if there are fewer than two areas."""
        named_areas, units = self._place_index.areas, self.source.region.units
        return named_areas if len(named_areas) > 1 else dict(units.groupby("name").indices)

    @property
    def area_options(self) -> list[str]:
        """The keys of `areas` that a picker lists. On the world, the rest must be typed in full."""
        options = self._place_index.area_options
        return options if len(options) > 1 else list(self.areas)

    @cached_property
    def _place_index(self) -> PlaceIndex:
        return PlaceIndex(self.source.region)


@dataclass
class _DatasetCache:
    """The datasets of each atlas by source option. They are freed with the atlas."""

    datasets: WeakKeyDictionary[Atlas, dict[str, NameDataset]] = field(
        default_factory=WeakKeyDictionary
    )


_shipped_cache = _DatasetCache()


def select_dataset(source_option: str, atlas: Atlas) -> NameDataset | None:
    """Render the inputs that a source needs, and load its names.

    Parameters
    ----------
    source_option
        One of `SOURCE_OPTIONS`.
    atlas
        The atlas of the selected region.

    Returns
    -------
    NameDataset or None
        The cached dataset, or None until the user has uploaded or fetched a file.

    Raises
    ------
    ToponymyError
        If the names cannot be fetched or read.
    """
    if source_option == UPLOAD_OPTION:
        return _render_upload_source()
    if source_option == GEONAMES_OPTION:
        return _render_geonames_source(atlas)
    is_shipped = atlas_cache.get_shipped_region_id(atlas.region) is not None
    cache = _shipped_cache if is_shipped else get_session_state(_DatasetCache)
    datasets = cache.datasets.setdefault(atlas, {})
    if source_option not in datasets:
        load_source = _load_atlas_source if source_option == ATLAS_OPTION else _load_towns_source
        with st.spinner("Counting the names…"):
            source, notes = load_source(atlas)
        # Atlas and Towns have the same units, so they use the same parameters.
        private_params = next(
            (dataset.private_params for dataset in datasets.values()), None if is_shipped else {}
        )
        datasets[source_option] = NameDataset(source, notes, private_params)
    return datasets[source_option]


@contextmanager
def suggest_towns_on_error() -> Iterator[None]:
    """Render a button that switches to Towns if the block raises `UncountablePatternError`.

    The error propagates.
    """
    button_slot = st.container()
    try:
        yield
    except UncountablePatternError:
        button_slot.button(
            "Count it in Towns", on_click=lambda: st.session_state.update(names=TOWNS_OPTION)
        )
        raise


def _release_large_counts(atlas: Atlas) -> None:
    """Free a large atlas's n-gram table, which takes more memory than a whole regional atlas."""
    if isinstance(atlas.checkpoint, LargeCheckpoint):
        atlas.checkpoint.pattern_table.clear()
        _shipped_cache.datasets.pop(atlas, None)


atlas_cache.register_release_callback(_release_large_counts)


def _load_atlas_source(atlas: Atlas) -> tuple[NameSource, list[str]]:
    scope = "a sample of the" if isinstance(atlas.checkpoint, LargeCheckpoint) else "the"
    note = (
        f"These are {scope} names that the atlas learned from, each counted once in every "
        f"{atlas.region.about.unit} that has it."
    )
    return CountedNames.of(atlas), [note]


def _load_towns_source(atlas: Atlas) -> tuple[NameSource, list[str]]:
    return lists.towns(atlas.region), ["These are towns alone, most with over 500 people."]


def _get_private_params(source_option: str, dataset_id: str) -> dict[str, str]:
    """Return the parameters of `source_option`. A new `dataset_id` resets only the area."""
    state = get_session_state(PatternsState)
    private_params = state.private_params.setdefault(source_option, {})
    if state.dataset_ids.get(source_option) != dataset_id:
        state.dataset_ids[source_option] = dataset_id
        for param in AREA_PARAMS:
            private_params.pop(param, None)
    return private_params


def _render_upload_source() -> NameDataset | None:
    """Render the uploader and the read options, and return the file's names if there is one."""
    uploader_column, options_column = st.columns([3, 2], gap="medium")
    with uploader_column:
        file = uploads.render_uploader_with_encoding(
            "Names with positions: CSV, Excel, GeoJSON, KML, a GeoNames dump and more",
            key=_UPLOAD_KEY,
            help_text="No other visitor sees the file, and it is not kept after your visit.",
        )
    if file is None:
        session_cache.discard_memoized(_UPLOAD_CACHE_KEY)
        return None
    upload_id = uploads.get_upload_id(_UPLOAD_KEY)
    private_params = _get_private_params(UPLOAD_OPTION, upload_id)

    def read_file(options: PointReadOptions) -> NameDataset:
        source, notes = lists.from_file(file, options)
        # `read_upload_with_options` displays the file's own notices.
        notes = [note for note in notes if note not in file.notices]
        return NameDataset(source, notes, private_params)

    with options_column:
        return upload_options.read_upload_with_options(
            _UPLOAD_CACHE_KEY, [file], read_file, upload_id=upload_id
        )


def _render_geonames_source(atlas: Atlas) -> NameDataset | None:
    """Render the country selector and the fetch button, and return the names once fetched."""
    state = get_session_state(PatternsState)
    dump = state.geonames_dump
    countries = dict(sorted(get_country_names().items(), key=lambda item: item[1]))
    default_country = atlas.region.units["country"].mode()[0]
    with st.container(horizontal=True, vertical_alignment="bottom"):
        country = st.selectbox(
            "Country",
            list(countries),
            list(countries).index(default_country) if default_country in countries else None,
            format_func=countries.__getitem__,
            width=260,
            key=f"patterns-country-{default_country}",
            persist_state="session",
        )
        is_fetched = dump is not None and dump.name == f"{country}.zip"
        is_clicked = st.button(
            "Fetch from GeoNames",
            icon=":material/cloud_download:",
            disabled=is_fetched or not country,
        )
        all_kinds = upload_options.render_all_kinds_toggle(f"patterns-{GEONAMES_OPTION}")
    if is_clicked and country:
        with st.spinner("Fetching from download.geonames.org…", show_time=True):
            state.geonames_dump = replace(geonames_client.fetch_dump(country), is_upload=True)
        st.rerun()
    if dump is None or not is_fetched:
        st.caption(
            "The button fetches the country’s whole gazetteer from download.geonames.org, up to "
            f"{geonames_client.MAX_DUMP_BYTES // 10**6} MB. Nothing is sent until you press it."
        )
        return None
    private_params = _get_private_params(GEONAMES_OPTION, dump.name)
    with st.spinner("Reading the names…", show_time=True):
        return session_cache.memoize_in_session(
            _GEONAMES_CACHE_KEY,
            (country, all_kinds),
            lambda: NameDataset(*lists.from_dump(dump, all_kinds=all_kinds), private_params),
        )
