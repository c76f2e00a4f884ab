"""The options, name lists and shortlist of the Generate page."""

from dataclasses import dataclass
from typing import Any, NamedTuple
from weakref import ref

import pandas as pd
import streamlit as st

from toponymy.errors import InputError
from toponymy.maps.export import export_csv
from toponymy.names.atlas import Atlas
from toponymy.names.examples import ExampleInputs
from toponymy.names.registry import resolve_region_id
from toponymy.ui.components.loader import build_style_tag
from toponymy.ui.downloads import render_download_button
from toponymy.ui.formatting import escape_markdown
from toponymy.ui.page import PAGES, get_region_id
from toponymy.ui.state import atlas_cache, memory, session_cache
from toponymy.ui.state.session import get_session_state
from toponymy.ui.widgets import render_copyable_text

MAX_SHORTLIST_SIZE = 200
MAX_SEED = 999_999
_MAX_ENTRY_FIELD_LENGTH = 200
_NAME_COLUMN_WIDTH_PX = 195


class ShortlistEntry(NamedTuple):
    """A starred name, with its place label and region id. The fields are the CSV's columns."""

    place: str
    name: str
    region: str


@dataclass
class GenerateState:
    """A session's state of the Generate page.

    Attributes
    ----------
    shortlist
        The starred names of all regions, in insertion order; None until it is read from the URL.
        The session keeps them because links to other pages omit the `keep` query parameter.
    """

    shortlist: list[ShortlistEntry] | None = None


class Shortlist:
    """The session's starred names. Construction writes them to the `keep` query parameter.

    Parameters
    ----------
    atlas
        The atlas of the selected region.
    """

    def __init__(self, atlas: Atlas) -> None:
        self._atlas = atlas
        self._region_id = get_region_id()
        st.html(build_style_tag("star_button"))
        state = get_session_state(GenerateState)
        if state.shortlist is None:
            state.shortlist = list(dict.fromkeys(self._read_url_entries()))
        self._entries = state.shortlist
        self._write_url_entries()

    def merge_starred_names(self, place: str, generated_names: list[str]) -> list[str]:
        """Add the starred names of a place to its newly generated ones.

        Parameters
        ----------
        place
            The label of a place in the selected region.
        generated_names
            The names that were generated for `place`.

        Returns
        -------
        list of str
            The starred names that `generated_names` lacks, followed by `generated_names` without
            as many of its last unstarred names.
        """
        starred_names = [
            entry.name
            for entry in self._entries
            if entry.place == place and entry.region == self._region_id
        ]
        missing_names = [name for name in starred_names if name not in generated_names]
        unstarred_names = [name for name in generated_names if name not in starred_names]
        dropped_names = unstarred_names[::-1][: len(missing_names)]
        return missing_names + [name for name in generated_names if name not in dropped_names]

    def render_name_row(
        self, place: str, name: str, *, key: str, region_id: str | None = None
    ) -> None:
        """Render a star button that toggles a name, and a link that locates it.

        Parameters
        ----------
        place
            The label of the place for which the name was generated.
        name
            The generated name.
        key
            A prefix that distinguishes several rows of the same name and place.
        region_id
            The region of `place`. The default is the selected region.
        """
        entry = ShortlistEntry(place, name, region_id or self._region_id)
        is_starred = entry in self._entries
        star, action = (":primary[★]", "Drop") if is_starred else ("☆", "Keep")
        with st.container(horizontal=True, vertical_alignment="center", gap=None, wrap=False):
            st.button(
                # star_button.css hides the italic text from all but screen readers.
                f"{star} *{action} {escape_markdown(name)}*",
                key=f"star-{key}-{place}-{name}",
                on_click=_toggle_entry,  # a bound method would keep the atlas in the session
                args=(self._entries, entry),
                type="tertiary",
                disabled=not is_starred and len(self._entries) >= MAX_SHORTLIST_SIZE,
            )
            badge = " :gray-badge[real]" if self._is_training_name(entry) else ""
            st.page_link(
                PAGES["Locate"][0],
                label=escape_markdown(name) + badge,
                query_params={"region": entry.region, "name": name},
            )

    def render_entries(self) -> None:
        """Render the starred names of all regions, and a button that downloads them as CSV."""
        st.subheader("Shortlist", anchor=False)
        if not self._entries:
            st.caption("Star a name to keep it through a reroll. Click a name to locate it.")
            return
        with st.container(horizontal=True):
            for place, name, region_id in self._entries:
                with st.container(width=_NAME_COLUMN_WIDTH_PX):
                    self.render_name_row(place, name, key=f"kept-{region_id}", region_id=region_id)
        table = pd.DataFrame(self._entries, columns=list(ShortlistEntry._fields))
        render_download_button("Shortlist", lambda: export_csv(table), "shortlist.csv")

    def _is_training_name(self, entry: ShortlistEntry) -> bool:
        try:
            return entry.region == self._region_id and self._atlas.is_known(entry.name)
        except InputError:  # an entry that was read while another atlas was open is unvalidated
            return False

    def _read_url_entries(self) -> list[ShortlistEntry]:
        """Parse the `keep` parameters, `name|place` or `name|place|region`; warn if invalid."""
        entries = []
        for value in st.query_params.get_all("keep")[:MAX_SHORTLIST_SIZE]:
            name, _, location = value.partition("|")
            place, separator, region_id = location.rpartition("|")
            region_id = resolve_region_id(region_id) or region_id
            if separator and region_id in atlas_cache.get_atlas_titles():
                # Validation would load the atlas of each entry.
                place, name = place[:_MAX_ENTRY_FIELD_LENGTH], name[:_MAX_ENTRY_FIELD_LENGTH]
                entries.append(ShortlistEntry(place, name, region_id))
                continue
            try:
                self._atlas.spell(name)
                place = self._atlas.places.resolve_label(location)
                entries.append(ShortlistEntry(place, name, self._region_id))
            except InputError as error:
                st.warning(escape_markdown(f"An entry of the shortlist was left out. {error}"))
        return entries

    def _write_url_entries(self) -> None:
        values = [
            f"{name}|{place}" if region_id == self._region_id else f"{name}|{place}|{region_id}"
            for place, name, region_id in self._entries
            # A link to a shipped region must not reveal the places of a private atlas.
            if region_id != atlas_cache.USER_ATLAS_ID or region_id == self._region_id
        ]
        if values != st.query_params.get_all("keep"):
            st.query_params["keep"] = values


def discard_shortlist_entries(region_id: str) -> None:
    """Remove the starred names of one region from the session's shortlist.

    Parameters
    ----------
    region_id
        The id of an atlas that is being replaced.
    """
    if entries := get_session_state(GenerateState).shortlist:
        entries[:] = [entry for entry in entries if entry.region != region_id]


def render_generation_options(example_inputs: ExampleInputs) -> dict[str, Any]:
    """Render the generation options, each of which is bound to a query parameter.

    Parameters
    ----------
    example_inputs
        The source of the placeholders for the prefix and the ending.

    Returns
    -------
    dict
        Keyword arguments for `Atlas.generate`, except `place`.
    """
    binding: dict[str, Any] = {"bind": "query-params"}
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name_count = st.number_input("Names for each", 1, 30, 12, key="n", width=130, **binding)
        prefix = st.text_input(
            "Starts with", placeholder=example_inputs.prefix, key="prefix", **binding
        )
        ending = st.text_input(
            "Ends with", placeholder=example_inputs.ending, key="ending", **binding
        )
        with st.popover("More", icon=":material/tune:"):
            min_length, max_length = st.slider("Length", 3, 40, (4, 24), key="length", **binding)
            temperature = st.slider("Adventurous", 0.4, 1.6, 0.8, 0.1, key="adventure", **binding)
            seed = st.number_input("Seed", 0, MAX_SEED, 1, key="seed", **binding)
            typical = st.toggle("Favour typical names", value=True, key="typical", **binding)
            include_known = st.toggle("Include real names, marked", key="real", **binding)
    return {
        "n": name_count,
        "prefix": prefix,
        "ending": ending,
        "min_length": min_length,
        "max_length": max_length,
        "temperature": temperature,
        "seed": seed,
        "typical": typical,
        "include_known": include_known,
    }


def generate_names_by_place(
    atlas: Atlas, places: list[str], options: dict[str, Any]
) -> dict[str, list[str]]:
    """Generate names for each place, or reuse the session's result for the same arguments.

    Parameters
    ----------
    atlas
        The atlas to sample from.
    places
        Labels from `atlas.places`.
    options
        The result of `render_generation_options`.

    Returns
    -------
    dict of str to list of str
        The names of each place.

    Raises
    ------
    InputError
        If `Atlas.generate` rejects a place or the options.
    """

    def generate_names() -> dict[str, list[str]]:
        with memory.use_batch_allocation():
            return {place: atlas.generate(place=place, **options) for place in places}

    inputs = ref(atlas), places, options
    return session_cache.memoize_in_session("generated-names", inputs, generate_names)


def render_generated_names(names_by_place: dict[str, list[str]], shortlist: Shortlist) -> None:
    """Render a column of names for each place, and buttons to regenerate and to copy them.

    Parameters
    ----------
    names_by_place
        The names of each place label.
    shortlist
        The shortlist that the star buttons modify.
    """
    with st.container(horizontal=True):
        for place, names in names_by_place.items():
            with st.container(width=_NAME_COLUMN_WIDTH_PX, gap=None):
                st.header(escape_markdown(place), anchor=False)
                for name in names:
                    shortlist.render_name_row(place, name, key="new")
    with st.container(horizontal=True, gap="xsmall"):
        st.button(
            "Reroll the rest", icon=":material/casino:", type="primary", on_click=_increment_seed
        )
        with st.popover(
            "Copy the list", icon=":material/content_copy:", disabled=not names_by_place
        ):
            text = "\n\n".join("\n".join(names) for names in names_by_place.values())
            render_copyable_text(text, key="names")


def _toggle_entry(entries: list[ShortlistEntry], entry: ShortlistEntry) -> None:
    if entry in entries:
        entries.remove(entry)
    else:
        entries.append(entry)


def _increment_seed() -> None:
    st.session_state["seed"] = (st.session_state["seed"] + 1) % (MAX_SEED + 1)
