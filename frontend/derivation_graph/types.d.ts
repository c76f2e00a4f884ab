/** The data that `graph_component.py` and `basemap.py` in `toponymy/ui/derivations/` send. */

export type LatLon = [latitude: number, longitude: number];
export type Bounds = [southwest: LatLon, northeast: LatLon];

export interface Paths {
  rings?: LatLon[][];
  lines?: LatLon[][];
}

/** A member of a family, with its link from its source. */
export interface FeatureNode {
  /** The row in the table of features. */
  row: number;
  name: string;
  category: string;
  /** The category's group, which is also the CSS class of its color. */
  group: string;
  /** The US states that it lies in, if another member has the same name. */
  state: string;
  /** An index into `Scene.nodes`, or null for the root. */
  sourceIndex: number | null;
  probability: number;
  probabilityText: string;
  evidence: string;
  /** The position of its marker. */
  point: LatLon;
  shape: Paths;
  /** Whether the shape is a straight line between the feature's two ends. */
  isSchematic: boolean;
}

export interface Scene {
  /** The root first, and each node after its source. */
  nodes: FeatureNode[];
  /** Whether the map is not of the Earth. */
  isFlat: boolean;
  initialBounds: Bounds;
  backdrop: {
    extent: Bounds;
    /** By CSS class, from bottom to top. */
    layers: Record<string, Paths>;
    dots: LatLon[];
    /** In descending order of importance. */
    towns: { name: string; point: LatLon }[];
  };
}

export interface FamilyData {
  sceneId: string;
  /** A `Scene` as JSON. */
  scene: string;
  attribution: string;
  /** The server's selection. It is applied only if its `id` is new. */
  selection: { row: number; id: string };
}
