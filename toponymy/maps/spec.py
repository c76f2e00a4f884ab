"""`MapSpec`, the description of a map that both the browser and Matplotlib render, and palettes."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import geopandas as gpd
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from toponymy.geo.adjacency import OUTSIDE_UNIT_INDEX
from toponymy.geo.region import Region
from toponymy.types import FloatArray, IntArray

_MAX_LABELED_TOWN_COUNT = 5000  # `compute_label_scales` takes quadratic time
# The estimated size of a town label, including its margin.
_LABEL_CHARACTER_WIDTH_PIXELS = 7.0
_LABEL_PADDING_PIXELS = 22
_LABEL_HEIGHT_PIXELS = 40


@dataclass(frozen=True)
class Palette:
    """Colors as #rrggbb or #rrggbbaa, for the light and the dark theme."""

    light: tuple[str, ...]
    dark: tuple[str, ...]

    @classmethod
    def from_hex_strings(cls, light: str, dark: str) -> Palette:
        """Parse a palette from one string per theme.

        Parameters
        ----------
        light, dark
            Space-separated hexadecimal colors without "#".

        Returns
        -------
        Palette
            The colors in the given order.
        """
        return cls(*(tuple(f"#{color}" for color in row.split()) for row in (light, dark)))


# Contrast with the background increases monotonically, so color vision is not needed to read it.
SEQUENTIAL_PALETTE = Palette.from_hex_strings(
    "f1ede3 f6e3bd f7cd8f f3ab69 e8824f d1553f a72f41 6e1a44",
    "242932 3b3147 5e3660 8b3c68 ba4a60 e06a4e f49c4b fbdc7c",
)
CATEGORICAL_PALETTE = Palette.from_hex_strings(
    "ecc987 9fcbb4 e0968a b9a7d6 7fa9a5 d6de96 d9a5c6 b99a73 8fa0d0 f3b27f 93b56f c6c2b8",
    "8d6f2c 37735c 964c43 665494 2f5f68 6c7431 8a4b78 6b5033 465791 a55f28 426330 66645f",
)
# These differ in lightness as well as hue, so they remain distinct with color blindness.
DOT_PALETTE = Palette.from_hex_strings(
    "c8352b 1769b3 e39a0b 1d8f6a 2b2b33 c46bc0", "ff7a62 5db2ff ffd24d 3fd0a0 f1efe9 d98be0"
)
LAND_PALETTE = Palette(SEQUENTIAL_PALETTE.light[:1], ("#2b313b",))
SELECTION_PALETTE = Palette(
    (SEQUENTIAL_PALETTE.light[0], SEQUENTIAL_PALETTE.light[4]),
    (LAND_PALETTE.dark[0], SEQUENTIAL_PALETTE.dark[5]),
)

# The (light, dark) colors of each fixed layer. The browser's map component reads the same keys.
LAYER_COLORS = {
    "paper": ("#fbfaf7", "#15181e"),  # background
    "ink": ("#22252b", "#f1efe9"),  # foreground
    "water": ("#b5d3e7", "#27496a"),
    "hairline": ("#3c321e1c", "#ffffff14"),  # edges between units
    "province": ("#4a443c88", "#d8dde877"),
    "outline": ("#14606b", "#7fe0e0"),
}
# For an `EdgeLayer` with one visible class. The color is repeated because class 0 needs an entry.
OUTLINE_PALETTE = Palette(*((color, color) for color in LAYER_COLORS["outline"]))
FOREGROUND_PALETTE = Palette(*((color, color) for color in LAYER_COLORS["ink"]))


@dataclass(frozen=True)
class Legend:
    """A titled palette with one label per color, or one per break between adjacent colors."""

    title: str
    palette: Palette
    labels: list[str]

    @property
    def is_ramp(self) -> bool:
        """Whether the labels are breaks between colors."""
        return len(self.labels) < len(self.palette.light)


@dataclass(frozen=True, eq=False)
class EdgeLayer:
    """Highlighted edges between units.

    Attributes
    ----------
    classes
        For each row of `Region.edges`, an index into `widths` and `palette`. Class 0 is not drawn.
    widths
        The line width of each class, in pixels.
    palette
        The color of each class.
    label
        The legend entry, for a layer with one visible class.
    """

    classes: IntArray
    widths: list[float]
    palette: Palette
    label: str = ""


@dataclass
class Viewport:
    """The part of a map that is on screen. It is mutable, because each pan or zoom updates it.

    Attributes
    ----------
    bounds
        West, south, east and north, in degrees, or None for the whole region.
    """

    bounds: list[float] | None = None


@dataclass(frozen=True, eq=False)
class MapSpec:
    """The data and styling that a map adds to the basemap of its region.

    Attributes
    ----------
    region
        The basemap.
    title, legend
        The text and color key of the map.
    features
        The result table for download.
    classes
        For each unit, an index into `palette`.
    palette
        The fill colors.
    edge_layer
        Highlighted edges.
    tooltips
        For each unit, the last line of its tooltip.
    pins
        Labeled points: `name`, `lat` and `lon`.
    initial_bounds
        West, south, east and north of the initial view, in degrees. None uses the region's default.
    credit
        The attribution for the names.
    dots
        Unlabeled points: `name`, `lat`, `lon`, and `group`, an index into the legend's palette.
    viewport
        The part of the map that an exported figure displays.
    notices
        Caveats that an exported figure prints below its title. A page displays them itself.
    """

    region: Region
    title: str
    features: gpd.GeoDataFrame
    classes: IntArray
    palette: Palette
    legend: Legend | None = None
    edge_layer: EdgeLayer | None = None
    tooltips: list[str] | None = None
    pins: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=["name", "lat", "lon"]))
    initial_bounds: list[float] | None = None
    credit: str = ""
    dots: pd.DataFrame = field(
        default_factory=lambda: pd.DataFrame(columns=["name", "lat", "lon", "group"])
    )
    viewport: Viewport = field(default_factory=Viewport)
    notices: Sequence[str] = ()

    @property
    def attribution(self) -> str:
        """One line that credits the sources of the names and of the basemap."""
        credits_by_label = {"Names": self.credit[:300], "Map": self.region.about.credit}
        return " · ".join(f"{label}: {text}" for label, text in credits_by_label.items() if text)

    @property
    def dot_radius(self) -> float:
        """The radius of a dot in pixels, which decreases with the number of dots."""
        return round(float(np.clip(15 / (len(self.dots) + 1) ** 0.25, 1.2, 3.5)), 1)


def find_boundary_edges(
    region: Region, unit_groups: np.ndarray, *, outside_group: object = None
) -> IntArray:
    """Mark the edges that separate different groups of units.

    Parameters
    ----------
    region
        Supplies the edges.
    unit_groups
        The group of each unit.
    outside_group
        The group of the area outside the region. If None, the region's outline is never marked.

    Returns
    -------
    IntArray
        1 or 0 for each row of `region.edges`, usable as `EdgeLayer.classes`.
    """
    left_units, right_units = region.edges["left"].to_numpy(), region.edges["right"].to_numpy()
    left_groups = unit_groups[left_units]
    outside = left_groups if outside_group is None else np.full(len(left_units), outside_group)
    right_groups = np.where(right_units == OUTSIDE_UNIT_INDEX, outside, unit_groups[right_units])
    return np.asarray(left_groups != right_groups, int)


def find_province_edges(region: Region) -> IntArray:
    """Mark the edges between provinces and on the region's outline.

    Parameters
    ----------
    region
        Supplies the edges and each unit's province.

    Returns
    -------
    IntArray
        1 or 0 for each row of `region.edges`.
    """
    return find_boundary_edges(region, pd.factorize(region.units["province"])[0], outside_group=-1)


def align_longitudes(region: Region, lon: ArrayLike) -> FloatArray:
    """Shift longitudes by multiples of 360° to within 180° of a region's center.

    Parameters
    ----------
    region
        Its own longitudes continue past 180° or -180° if it crosses the antimeridian.
    lon
        Degrees.

    Returns
    -------
    FloatArray
        The longitudes at which the points are drawn on the region.
    """
    center_lon = 0 if region.about.is_global else region.units.total_bounds[::2].mean()
    lon = np.asarray(lon, float)
    return np.asarray(lon - 360 * np.round((lon - center_lon) / 360))


def compute_label_scales(region: Region) -> pd.Series[float]:
    """Compute the coarsest scale at which each town's label overlaps that of no larger town.

    Parameters
    ----------
    region
        Supplies the towns, most populous first.

    Returns
    -------
    Series
        Kilometers per pixel, indexed like `region.towns`, for at most its first 5,000 rows. The
        largest town has infinity.
    """
    towns = region.towns.head(_MAX_LABELED_TOWN_COUNT)
    xy = region.project_points(towns["lat"], towns["lon"])
    name_lengths = towns["name"].str.len().to_numpy()
    widths = _LABEL_CHARACTER_WIDTH_PIXELS * name_lengths + _LABEL_PADDING_PIXELS
    scales = np.full(len(xy), np.inf)
    for index in range(1, len(xy)):
        dx, dy = np.abs(xy[:index] - xy[index]).T
        horizontal_scales = 2 * dx / (widths[:index] + widths[index])
        scales[index] = np.maximum(horizontal_scales, dy / _LABEL_HEIGHT_PIXELS).min()
    return pd.Series(scales, index=towns.index)


def format_probability(probability: float) -> str:
    """Format a probability as a percentage with two significant digits.

    Parameters
    ----------
    probability
        A value in [0, 1].

    Returns
    -------
    str
        For example, "4.2%". The extremes are "under 0.01%" and "over 99%".
    """
    if probability < 1e-4:
        return "under 0.01%"
    return "over 99%" if probability > 0.99 else f"{100 * probability:.2g}%"
