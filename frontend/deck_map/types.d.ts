/** The data that `toponymy/ui/components/deck_map.py` and `toponymy/maps/basemap.py` send. */

export type LonLat = [longitude: number, latitude: number];
export type Bounds = [southwest: LonLat, northeast: LonLat];
export type Pixel = [x: number, y: number];
export type ThemePair<T> = [light: T, dark: T];

export interface NamedPoint {
  name: string;
  lon: number;
  lat: number;
}

/** A line or a polygon. */
export interface Shape {
  /** The row of its unit, edge or lake. The parts of a multipart geometry share it. */
  row: number;
  /** Alternating longitudes and latitudes. */
  positions: Float64Array;
  /** The offset in `positions` at which each hole starts. */
  holeIndices?: number[];
}

/** A region's geometry. */
export interface Basemap {
  bounds: Bounds;
  /** The default view, if it is smaller than `bounds`. */
  view: Bounds | null;
  /** The zoom level from which the edges inside a province are drawn. */
  unitEdgeMinZoom: number;
  units: Shape[];
  /** By row, as is `unitAreas`, which names the province that contains the unit. */
  unitNames: string[];
  unitAreas: string[];
  edges: Shape[];
  /** By row: 1 between provinces and on the outline, and 0 otherwise. */
  edgeKinds: number[];
  lakes: Shape[];
  /** Largest first. A town is labeled at up to `scale` km per pixel. */
  towns: (NamedPoint & { scale: number })[];
}

export interface EncodedShapes {
  /** Delta-encoded: the row of each shape. */
  rows: number[];
  /** The number of vertices in each shape. */
  sizes: number[];
  /** Delta-encoded: the index in the basemap's `lon` and `lat` of each vertex of each shape. */
  vertexIndices: number[];
  /** By the index of the shape, for the polygons that have holes. */
  holeIndices: Record<number, number[]>;
}

/** A `Basemap` as it is transferred, with coordinates in multiples of 1 / `steps` degrees. */
export interface EncodedBasemap extends Pick<Basemap, "bounds" | "view"> {
  steps: number;
  unitEdgeMinZoom: number | null;
  /** Delta-encoded: the distinct vertices of all shapes. */
  lon: number[];
  lat: number[];
  units: EncodedShapes & { names: string[]; areas: string[] };
  edges: EncodedShapes & { kinds: number[] };
  lakes: EncodedShapes;
  towns: { names: string[]; lon: number[]; lat: number[]; scales: number[] };
}

/** A result's value for each row of the units or edges. An array that was not sent is empty. */
export interface MapArrays {
  unitClasses: Uint8Array;
  edgeClasses: Uint8Array;
  /** Indices into `MapData.tooltips`. */
  tooltipIndices: Uint32Array;
}

/** Where a region's geometry comes from. */
export interface BasemapSource {
  /** The static file of a shipped region. */
  path?: string | null;
  regionId: string;
}

export interface Dots {
  lon: number[];
  lat: number[];
  /** Indices into the legend's colors. */
  group: number[];
  /** Empty if no dot has a name. */
  name: string[];
  /** In pixels, at the default view of a wide frame. */
  radius: number;
  checksum: number;
}

export interface MapData extends BasemapSource {
  /** The static file of `deck_map.js`. */
  scriptPath: string;
  title: string;
  attribution: string;
  key: string;
  /** Maps with the same id pan and zoom together. */
  cameraId: string;
  maxAspectRatio: number;
  initialBounds: Bounds | null;
  isClickable: boolean;
  hasLasso: boolean;
  /** A pydeck specification, as JSON. */
  deck: string;
  /** The hex colors and palettes to which `deck` refers by name. */
  colors: Record<string, ThemePair<string | string[]>>;
  pins: NamedPoint[];
  /** The legend's label for the edge layer. */
  edgeLabel?: string;
  legend?: { title: string; labels: string[]; colors: ThemePair<string[]>; isRamp: boolean };
  /** Compressed: see `arrays.js`. */
  arrays: Partial<Record<keyof MapArrays, string>>;
  /** The distinct last lines of the units' tooltips. */
  tooltips?: string[];
  dots?: Dots;
}
