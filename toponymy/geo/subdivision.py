"""Split polygons into Voronoi cells that follow the density of points and share edges exactly."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import shapely
from scipy.cluster.vq import vq
from shapely.geometry.base import BaseGeometry

from toponymy.geo.adjacency import OUTSIDE_UNIT_INDEX
from toponymy.geo.point_assignment import find_containing_polygons
from toponymy.types import FloatArray, GeometryArray, IntArray

GRID_DEGREES = 1e-3  # the precision of the shipped provinces, whose vertices therefore do not move
_SAMPLE_POINTS_PER_CELL = 150
_KMEANS_ITERATION_COUNT = 20
_MAX_FRAGMENT_AREA_FRACTION = 0.2  # of the largest face of the same cell


@dataclass(frozen=True, eq=False)
class _VoronoiDiagram:
    """Cell centers in an equirectangular plane around `origin`, continuous at the antimeridian."""

    origin: FloatArray  # longitude and latitude
    centers: FloatArray

    @classmethod
    def from_points(
        cls, lon_lat: FloatArray, cell_count: int, rng: np.random.Generator
    ) -> _VoronoiDiagram:
        """Fit at most `cell_count` centers by k-means, starting from randomly selected points."""
        lon_lat = lon_lat[rng.permutation(len(lon_lat))[: _SAMPLE_POINTS_PER_CELL * cell_count]]
        origin = np.array([lon_lat[0, 0], lon_lat[:, 1].mean()], float)
        points = cls(origin, np.empty((0, 2))).project_points(lon_lat)
        centers = points[:cell_count]
        for _ in range(_KMEANS_ITERATION_COUNT):
            labels, _ = vq(points, centers)
            sums = np.column_stack([np.bincount(labels, axis) for axis in points.T])
            counts = np.bincount(labels)
            centers = sums[counts > 0] / counts[counts > 0, None]
        return cls(origin, centers)

    @property
    def scale(self) -> FloatArray:
        """The plane's units per degree of longitude and latitude."""
        return np.array([np.cos(np.radians(self.origin[1])), 1], float)

    def project_points(self, lon_lat: FloatArray) -> FloatArray:
        """Convert (n, 2) degrees to the plane."""
        return np.asarray(((lon_lat - self.origin + 180) % 360 - 180) * self.scale)

    def find_cells(self, lon_lat: FloatArray) -> IntArray:
        """Return the index of the nearest center to each point."""
        return np.asarray(vq(self.project_points(lon_lat), self.centers)[0])

    def compute_cut_lines(self, polygon: BaseGeometry) -> GeometryArray:
        """Return the cell edges inside `polygon`, extended so that they cross its boundary."""
        edges = shapely.voronoi_polygons(
            shapely.multipoints(self.centers),
            extend_to=shapely.box(-90, -90, 90, 90),
            only_edges=True,
        )
        copies = [
            shapely.transform(edges, lambda xy, turn=turn: xy / self.scale + self.origin + turn)
            for turn in ([-360, 0], [0, 0], [360, 0])
        ]
        padded_polygon = shapely.buffer(polygon, 2 * GRID_DEGREES, quad_segs=1)
        lines = shapely.get_parts(shapely.intersection(shapely.get_parts(copies), padded_polygon))
        return np.asarray(lines[shapely.length(lines) > 0])


def subdivide_polygons(
    polygons: GeometryArray, cell_counts: IntArray, lon_lat: FloatArray, seed: int
) -> tuple[GeometryArray, IntArray]:
    """Split each polygon into the Voronoi cells of the k-means centers of its points.

    Parameters
    ----------
    polygons
        A valid coverage in EPSG:4326, with vertices on a grid of `GRID_DEGREES`.
    cell_counts
        The requested number of cells for each polygon. One with too few distinct points gets fewer.
    lon_lat
        Shape (n, 2), in degrees. Points outside the polygons are ignored.
    seed
        Seed of the sampling and of the initial centers.

    Returns
    -------
    cells
        A valid coverage of the same area.
    polygon_indices
        The polygon of each cell, ascending.
    """
    rng = np.random.default_rng(seed)
    point_polygons = pd.Series(find_containing_polygons(polygons, *lon_lat.T))
    diagrams = {
        index: _VoronoiDiagram.from_points(lon_lat[rows], cell_counts[index], rng)
        for index, rows in point_polygons.groupby(point_polygons).indices.items()
        if index != OUTSIDE_UNIT_INDEX and cell_counts[index] > 1
    }
    cut_lines = [diagram.compute_cut_lines(polygons[index]) for index, diagram in diagrams.items()]
    faces = _create_faces(polygons, np.concatenate([np.empty(0, object), *cut_lines]))

    face_points = shapely.get_coordinates(shapely.point_on_surface(faces))
    table = pd.DataFrame({"polygon": find_containing_polygons(polygons, *face_points.T), "cell": 0})
    for index, rows in table.groupby("polygon").indices.items():
        if index in diagrams:
            table.loc[rows, "cell"] = diagrams[index].find_cells(face_points[rows])
    is_inside = (table["polygon"] != OUTSIDE_UNIT_INDEX).to_numpy()  # excludes enclosed water
    faces, table = faces[is_inside], table[is_inside].reset_index(drop=True)
    table["cell"] = _reassign_fragments(faces, table)

    rows_by_cell = table.groupby(["polygon", "cell"]).indices
    cells = [shapely.coverage_union_all(faces[rows]) for rows in rows_by_cell.values()]
    return np.array(cells, object), np.array([index for index, _ in rows_by_cell])


def allocate_cell_counts(
    weights: FloatArray, total: int, minimums: IntArray, maximums: IntArray
) -> IntArray:
    """Apportion cells in proportion to weights, within bounds.

    Parameters
    ----------
    weights
        Non-negative, of shape (n,).
    total
        The sum to approach from below.
    minimums, maximums
        Inclusive bounds of each count. They take precedence over `total`, and `minimums` over
        `maximums`.

    Returns
    -------
    IntArray
        Shape (n,).
    """

    def round_counts(scale: float) -> IntArray:
        return np.asarray(
            np.maximum(minimums, np.minimum(np.round(scale * weights), maximums)), int
        )

    low, high = 0.0, total / float(weights[weights > 0].min(initial=1))
    for _ in range(50):
        middle = (low + high) / 2
        low, high = (middle, high) if round_counts(middle).sum() <= total else (low, middle)
    return round_counts(low)


def _create_faces(polygons: GeometryArray, cut_lines: GeometryArray) -> GeometryArray:
    """Node the boundaries and cuts together on the grid, and return the areas that they enclose."""
    boundaries = shapely.get_parts(shapely.boundary(polygons))
    # A single overlay rounds every line once, so that neighbors get identical vertices.
    noded_lines = shapely.union(
        shapely.multilinestrings(np.concatenate([boundaries, cut_lines])),
        shapely.multilinestrings(boundaries[:1]),
        grid_size=GRID_DEGREES,
    )
    faces = shapely.get_parts(shapely.polygonize(shapely.get_parts(noded_lines)))
    return np.asarray(shapely.set_precision(faces, 0))


def _reassign_fragments(faces: GeometryArray, table: pd.DataFrame) -> IntArray:
    """Return each face's cell, after moving small detached faces to an adjacent cell.

    A concave boundary cuts fragments off a Voronoi cell. Each joins the face of the same polygon
    with which it shares the longest edge. An island has no such face, and keeps its cell.
    """
    areas = pd.Series(shapely.area(faces))
    largest_areas = areas.groupby([table["polygon"], table["cell"]]).transform("max")
    is_fragment = np.array(areas < _MAX_FRAGMENT_AREA_FRACTION * largest_areas)
    polygon_indices, cell_indices = table["polygon"].to_numpy(), table["cell"].to_numpy(copy=True)

    left, right = shapely.STRtree(faces).query(faces[is_fragment], predicate="touches")
    left = np.flatnonzero(is_fragment)[left]
    boundaries = shapely.boundary(faces)
    lengths = shapely.length(shapely.intersection(boundaries[left], boundaries[right]))
    pairs = pd.DataFrame({"left": left, "right": right, "length": lengths})
    pairs = pairs[(lengths > 0) & (polygon_indices[left] == polygon_indices[right])]
    pairs = pairs.sort_values("length", ascending=False, kind="stable")
    while len(moves := pairs[is_fragment[pairs["left"]] & ~is_fragment[pairs["right"]]]):
        moves = moves.drop_duplicates("left")
        cell_indices[moves["left"]] = cell_indices[moves["right"]]
        is_fragment[moves["left"]] = False
    return cell_indices
