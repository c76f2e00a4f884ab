"""`Region`: the units that an atlas scores, with their edges, lakes, towns and projection."""

import json
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import pyproj
import shapely
from numpy.typing import ArrayLike

from toponymy.errors import InputError
from toponymy.geo.adjacency import OUTSIDE_UNIT_INDEX, compute_unit_edges
from toponymy.geo.antimeridian import split_at_antimeridian
from toponymy.geo.planar_transform import PlanarTransform
from toponymy.io import parquet
from toponymy.types import FloatArray, IntArray

# Boundaries are generalized, so a real place near one can lie this far outside every unit.
BOUNDARY_TOLERANCE_KM = 3.0
COARSE_BOUNDARY_TOLERANCE_KM = 25.0  # for the world's provinces, which omit small islands
_POINT_BATCH_SIZE = 40_000
_AREA_COLUMN = "area_km2"  # stored for a global region, whose units are slow to project


@dataclass(frozen=True)
class RegionMetadata:
    """Display terms, attribution and projection settings of a region, stored in `region.json`.

    Attributes
    ----------
    title
        Display name of the region.
    unit, province
        Nouns for a unit and for a group of units, such as "municipality" and "canton".
    credit
        Attribution for the map data.
    plane
        Transform of a flat map, or None on Earth. The degrees and kilometers of a flat map are
        internal, and must not be displayed.
    view
        Initial map bounds (west, south, east, north) of a region too wide to display whole.
    is_global
        Whether the region is too large for an azimuthal projection.
    """

    title: str
    unit: str = "unit"
    province: str = "province"
    credit: str = ""
    plane: PlanarTransform | None = None
    view: list[float] | None = None
    is_global: bool | None = None


@dataclass(frozen=True, eq=False)
class Region:
    """Polygons that tile an area.

    Attributes
    ----------
    about
        Title, display terms and attribution.
    units
        `name`, `province`, `country` and `geometry`, in EPSG:4326. Arrays over units follow its
        row order. In a large atlas, `province` is the country's name and `subdivision` is added.
    edges
        Interior edges, then exterior edges: see `compute_unit_edges`.
    lakes
        Polygons drawn over the units.
    towns
        `name`, `lat`, `lon`, `population` and `unit` (an index into `units`), most populous first.
    """

    about: RegionMetadata
    units: gpd.GeoDataFrame
    edges: gpd.GeoDataFrame
    lakes: gpd.GeoDataFrame
    towns: pd.DataFrame

    @classmethod
    def from_units(
        cls,
        metadata: RegionMetadata,
        units: gpd.GeoDataFrame,
        *,
        lakes: gpd.GeoDataFrame | None = None,
        towns: pd.DataFrame | None = None,
    ) -> Region:
        """Create a region from named polygons.

        Parameters
        ----------
        metadata
            Becomes `about`.
        units
            Polygons in any CRS that share their edges exactly, with `name` and optionally
            `province`, `country` and `subdivision`.
        lakes
            Polygons in EPSG:4326. By default there are none.
        towns
            See `Region.towns`. By default, the result of `create_placeholder_towns`.

        Returns
        -------
        Region
            With `edges` computed from `units`.
        """
        units = units.to_crs(4326).reset_index(drop=True)
        optional_columns = units.columns.intersection(["subdivision"])
        columns = ["name", "province", "country", *optional_columns, "geometry"]
        units = units.reindex(columns=columns, fill_value="")
        if lakes is None:
            lakes = gpd.GeoDataFrame(geometry=[], crs=4326)
        if towns is None:
            towns = create_placeholder_towns(units)
        return cls(metadata, units, compute_unit_edges(units.geometry), lakes, towns)

    @classmethod
    def load(cls, directory: Path) -> Region:
        """Load a region from the files that `save` writes.

        Parameters
        ----------
        directory
            Contains `region.json` and the four Parquet files.

        Returns
        -------
        Region
            With all geometry in EPSG:4326. The contents are not validated.
        """
        metadata_fields = json.loads((directory / "region.json").read_text(encoding="utf-8"))
        plane_fields = metadata_fields.pop("plane", None)
        plane = PlanarTransform(**plane_fields) if plane_fields else None
        region = cls(
            RegionMetadata(**metadata_fields, plane=plane),
            _read_geometry_table(directory / "units.parquet"),
            _read_geometry_table(directory / "edges.parquet"),
            _read_geometry_table(directory / "lakes.parquet"),
            parquet.read_dataframe(directory / "towns.parquet"),
        )
        if _AREA_COLUMN in region.units:  # fills the cache of the property
            vars(region)["unit_areas_km2"] = region.units.pop(_AREA_COLUMN).to_numpy()
        return region

    def save(self, output_directory: Path) -> None:
        """Write `region.json` and a Parquet file each for `units`, `edges`, `lakes` and `towns`.

        Parameters
        ----------
        output_directory
            Created if it does not exist. Files with the same names are overwritten.
        """
        output_directory.mkdir(parents=True, exist_ok=True)
        metadata_fields = {
            name: value for name, value in asdict(self.about).items() if value is not None
        }
        metadata_json = json.dumps(metadata_fields, indent=2, ensure_ascii=False)
        (output_directory / "region.json").write_text(metadata_json + "\n", encoding="utf-8")
        for name in ("units", "edges", "lakes", "towns"):
            table = getattr(self, name)
            if name == "units" and self.about.is_global:
                table = table.assign(**{_AREA_COLUMN: self.unit_areas_km2})
            table.to_parquet(output_directory / f"{name}.parquet", compression="zstd", index=False)

    @cached_property
    def crs(self) -> pyproj.CRS:
        """An equal-area projection in kilometers, centered on the region unless it is global."""
        if self.about.is_global:
            return pyproj.CRS.from_dict({"proj": "eqearth", "datum": "WGS84", "units": "km"})
        west, south, east, north = self.units.total_bounds
        center = {"lon_0": (west + east) / 2, "lat_0": (south + north) / 2}
        return pyproj.CRS.from_dict({"proj": "laea", "datum": "WGS84", "units": "km", **center})

    @cached_property
    def projected_units(self) -> gpd.GeoSeries:
        """The polygons of `units` in `crs`."""
        polygons = shapely.transform(
            self.units.geometry.to_numpy(), self._projection, interleaved=False
        )
        return gpd.GeoSeries(polygons, crs=self.crs)

    @cached_property
    def unit_areas_km2(self) -> FloatArray:
        """The area of each unit in km²."""
        return np.asarray(self.projected_units.area)

    @cached_property
    def interior_edges(self) -> gpd.GeoDataFrame:
        """The leading rows of `edges`, which have a unit on both sides."""
        return self.edges[self.edges["right"] != OUTSIDE_UNIT_INDEX]

    def project_points(self, lat: ArrayLike, lon: ArrayLike) -> FloatArray:
        """Project points to `crs`.

        Parameters
        ----------
        lat, lon
            Degrees, as scalars or arrays of the same shape.

        Returns
        -------
        FloatArray
            Shape (..., 2): kilometers east and north of the projection's center. Not finite for a
            point that cannot be projected.
        """
        return np.stack(self._projection(np.asarray(lon), np.asarray(lat)), axis=-1)

    def unproject_points(self, xy: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Convert points in `crs` to degrees: the inverse of `project_points`.

        Parameters
        ----------
        xy
            Shape (n, 2), in kilometers.

        Returns
        -------
        lat, lon
            Degrees, each of shape (n,).
        """
        lon, lat = self._projection(xy[:, 0], xy[:, 1], inverse=True)
        return lat, lon

    def exported(self, table: pd.DataFrame) -> pd.DataFrame:
        """Convert a result from internal coordinates to those for display and export.

        Parameters
        ----------
        table
            Any DataFrame or GeoDataFrame in the region's degrees.

        Returns
        -------
        DataFrame
            For a flat map, `table` in map units (see `PlanarTransform.to_map_units`). Otherwise
            `table` with any geometry split at the antimeridian.
        """
        if self.about.plane:
            return self.about.plane.to_map_units(table)
        if isinstance(table, gpd.GeoDataFrame):
            return split_at_antimeridian(table)
        return table

    def find_nearest_units(self, lat: ArrayLike, lon: ArrayLike) -> tuple[IntArray, FloatArray]:
        """Find the unit that contains each point, or else the nearest unit.

        Parameters
        ----------
        lat, lon
            Degrees, as scalars or arrays of shape (n,).

        Returns
        -------
        unit_indices
            Shape (n,); `OUTSIDE_UNIT_INDEX` for a point that cannot be projected.
        distances_km
            Shape (n,); 0 inside a unit, and infinite for a point that cannot be projected.
        """
        xy = self.project_points(lat, lon).reshape(-1, 2)
        unit_indices = np.full(len(xy), OUTSIDE_UNIT_INDEX)
        distances_km = np.full(len(xy), np.inf)
        finite_rows = np.flatnonzero(np.isfinite(xy).all(axis=1))
        for rows in np.array_split(finite_rows, 1 + len(finite_rows) // _POINT_BATCH_SIZE):
            points = shapely.points(xy[rows])
            containing_units, contained_points = shapely.STRtree(points).query(
                self.projected_units, predicate="intersects"
            )
            unit_indices[rows[contained_points]] = containing_units
            distances_km[rows[contained_points]] = 0
            # A nearest-neighbor query is many times slower, so it runs only for the other points.
            is_outside = unit_indices[rows] == OUTSIDE_UNIT_INDEX
            (_, nearest_units), nearest_distances_km = self.projected_units.sindex.nearest(
                points[is_outside], return_all=False, return_distance=True
            )
            unit_indices[rows[is_outside]] = nearest_units
            distances_km[rows[is_outside]] = nearest_distances_km
        return unit_indices, distances_km

    def find_unit_index(self, lat: float, lon: float) -> int:
        """Find the unit at one point.

        Parameters
        ----------
        lat, lon
            Degrees. `lon` may be in [-360, 360], as in a region that crosses the antimeridian.

        Returns
        -------
        int
            Index of the unit that contains the point, or else of the nearest unit.

        Raises
        ------
        InputError
            If the point is neither in a lake nor within `BOUNDARY_TOLERANCE_KM` of a unit, or
            within `COARSE_BOUNDARY_TOLERANCE_KM` in a large atlas or a country view.
        """
        is_coarse = "subdivision" in self.units
        tolerance_km = COARSE_BOUNDARY_TOLERANCE_KM if is_coarse else BOUNDARY_TOLERANCE_KM
        is_in_range = abs(lat) <= 90 and abs(lon) <= 360
        if is_in_range and np.isfinite(self.project_points(lat, lon)).all():
            unit_indices, distances_km = self.find_nearest_units(lat, lon)
            if (
                distances_km[0] <= tolerance_km
                or self.lakes.contains(shapely.Point(lon, lat)).any()
            ):
                return int(unit_indices[0])
        if self.about.plane:
            x, y = self.about.plane.from_degrees([lon, lat])
            raise InputError(f"The point at x {x:g}, y {y:g} is outside {self.about.title}.")
        raise InputError(f"Latitude {lat:g}, longitude {lon:g} is outside {self.about.title}.")

    @cached_property
    def _projection(self) -> pyproj.Proj:
        # pyproj initializes the object again in each thread, which takes a Transformer 10 ms.
        return pyproj.Proj(self.crs)


def create_placeholder_towns(units: gpd.GeoDataFrame) -> pd.DataFrame:
    """Create one town inside each unit, for a region that has no list of towns.

    Parameters
    ----------
    units
        Polygons with `name`, a CRS and a RangeIndex.

    Returns
    -------
    DataFrame
        The columns of `Region.towns`, with the unit's name and a population of 0.
    """
    points = units.representative_point().to_crs(4326)
    towns = pd.DataFrame({"name": units["name"], "lat": points.y, "lon": points.x})
    return towns.assign(population=0, unit=units.index)


def _read_geometry_table(path: Path) -> gpd.GeoDataFrame:
    """Read GeoParquet as EPSG:4326, ignoring its declared CRS, which could name a file for PROJ."""
    table = parquet.read_dataframe(path)
    return gpd.GeoDataFrame(table, geometry=shapely.from_wkb(table["geometry"]), crs=4326)
