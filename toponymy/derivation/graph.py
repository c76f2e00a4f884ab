"""Index, filter and search links as a forest, in which each root is the origin of a name."""

from collections.abc import Collection
from functools import cached_property
from operator import itemgetter

import numpy as np
import pandas as pd
import shapely

from toponymy.derivation.geometry import get_display_geometries
from toponymy.geo.gazetteer_format import tokenize_name
from toponymy.types import BoolArray, FloatArray, IntArray

NO_INDEX = -1
MAX_EXAMPLE_TREE_SIZE = 18  # the largest tree that the app draws without collapsing nodes
_EXACT_MATCH_SCORE, _WHOLE_WORD_MATCH_SCORE = 3, 2  # see `LinkGraph.score_name_matches`
_GEOMETRY_BATCH_SIZE = 4096  # bounds the number of geometries decoded at once


class LinkGraph:
    """Features and their links, as arrays indexed by the feature's row in `features`.

    Parameters
    ----------
    features
        Has a unique `id`, `name`, `category`, `geometry` and optionally `states`.
    links
        Links among `features`, from `pipeline.infer`, with at most one source per feature.

    Attributes
    ----------
    link_row, source, probability
        For each feature, the row in `links` that derives it, the row in `features` of its source,
        and the link's probability; `NO_INDEX`, `NO_INDEX` and 0 if it has no source.
    """

    def __init__(self, features: pd.DataFrame, links: pd.DataFrame) -> None:
        self.features, self.links = features, links
        ids = pd.Index(features["id"])
        derived = ids.get_indexer(links["derived_id"])
        self.link_row, self.source = np.full((2, len(ids)), NO_INDEX, np.int32)
        self.link_row[derived] = np.arange(len(links))
        self.source[derived] = ids.get_indexer(links["source_id"])
        self.probability = np.zeros(len(ids))
        self.probability[derived] = links["probability"]

    @cached_property
    def bounds(self) -> FloatArray:
        """The west, south, east and north bounds of each feature in degrees; shape (n, 4)."""
        batches = (
            self.features[i : i + _GEOMETRY_BATCH_SIZE]
            for i in range(0, len(self.features), _GEOMETRY_BATCH_SIZE)
        )
        return np.concatenate(
            [shapely.bounds(get_display_geometries(batch)) for batch in batches], dtype=np.float32
        )

    @cached_property
    def state_names(self) -> dict[str, str]:
        """The name of each code in the column `states`, sorted by name; empty without it."""
        if "states" not in self.features:
            return {}
        states = self.features[self.features["category"] == "state"]
        names = dict(zip(states["states"], states["name"], strict=True))
        codes = set(" ".join(self.features["states"].dropna().unique()).split())
        return dict(sorted(((code, names.get(code, code)) for code in codes), key=itemgetter(1)))

    @cached_property
    def source_categories(self) -> list[str]:
        """The categories of the features that are a source, in alphabetical order."""
        return sorted(self.features["category"].iloc[self.source[self.source != NO_INDEX]].unique())

    def get_state_mask(self, state: str | None) -> BoolArray:
        """Select the features that lie at least partly in a state.

        Parameters
        ----------
        state
            A key of `state_names`, or None to select all features.

        Returns
        -------
        BoolArray
            One value per feature.
        """
        if state is None:
            return np.ones(len(self.features), bool)
        return self.features["states"].str.contains(state, regex=False, na=False).to_numpy(bool)

    def score_name_matches(self, query: str) -> IntArray:
        """Score how well each feature's name matches a query, after normalizing both.

        Parameters
        ----------
        query
            A name or part of one.

        Returns
        -------
        IntArray
            For each feature: 3 if the name equals `query`, 2 if it contains it as whole words, 1 if
            it contains it from the start of a word, and otherwise 0.
        """
        prefix, names = " " + " ".join(tokenize_name(query)), self._normalized_names
        scores = np.zeros(len(names), np.int64)
        if prefix.strip():
            scores += names.str.contains(prefix, regex=False).to_numpy(bool)
            scores += names.str.contains(f"{prefix} ", regex=False).to_numpy(bool)
            scores += (names == f"{prefix} ").to_numpy(bool)
        return scores

    @cached_property
    def _normalized_names(self) -> pd.Series[str]:
        """Each normalized name, with a space before and after every word."""
        return pd.Series(
            [f" {' '.join(tokenize_name(name))} " for name in self.features["name"]], dtype=str
        )


class DerivationForest:
    """The trees that remain of a `LinkGraph` after its links are filtered.

    Parameters
    ----------
    graph
        The unfiltered links.
    min_probability
        Keep only the links with at least this probability.
    source_category
        Keep only the links whose source has this category. Default: all.
    derived_categories
        Keep only the derived features of these categories, and their ancestors. Default: all.

    Attributes
    ----------
    graph
        The unfiltered links.
    root, depth
        For each feature, the row of the root of its tree, and the number of links to that root.
    is_linked
        For each feature, whether the link from its source is kept.
    size
        For each root, the number of features kept in its tree, including the root.
    """

    def __init__(
        self,
        graph: LinkGraph,
        *,
        min_probability: float = 0.5,
        source_category: str | None = None,
        derived_categories: Collection[str] | None = None,
    ) -> None:
        self.graph = graph
        source = np.where(graph.probability >= min_probability, graph.source, NO_INDEX)
        if source_category is not None:
            has_category = (graph.features["category"] == source_category).to_numpy(bool)
            source[~has_category[source]] = NO_INDEX
        self.root, self.depth = np.arange(len(source)), np.zeros(len(source), np.int64)
        pending_rows = np.flatnonzero(source != NO_INDEX)
        while len(pending_rows):
            self.root[pending_rows] = source[self.root[pending_rows]]
            self.depth[pending_rows] += 1
            pending_rows = pending_rows[source[self.root[pending_rows]] != NO_INDEX]

        is_kept = np.ones(len(source), bool)
        if derived_categories is not None:
            is_kept &= graph.features["category"].isin(derived_categories).to_numpy()
            for depth in range(self.depth.max(initial=0), 0, -1):
                is_kept[source[is_kept & (self.depth == depth)]] = True
        self.is_linked = is_kept & (source != NO_INDEX)
        self.size = 1 + np.bincount(self.root[self.is_linked], minlength=len(source))

    def get_tree_members(self, feature_index: int) -> IntArray:
        """List the features in the same tree as a feature.

        Parameters
        ----------
        feature_index
            The row of any member.

        Returns
        -------
        IntArray
            Feature rows: the root, then the others by depth and by descending link probability.
        """
        root = self.root[feature_index]
        rows = np.flatnonzero(self.is_linked & (self.root == root))
        order = np.lexsort((-self.graph.probability[rows], self.depth[rows]))
        return np.append(root, rows[order])

    def get_links(
        self, feature_index: int | None = None, *, state: str | None = None
    ) -> pd.DataFrame:
        """Return the kept links of one tree, or of all trees.

        Parameters
        ----------
        feature_index
            The row of any member of the tree. Default: all trees.
        state
            Keep only the links whose derived feature is in this state. Ignored for a single tree.

        Returns
        -------
        DataFrame
            Rows of the graph's `links`.
        """
        derived: BoolArray | IntArray
        if feature_index is None:
            derived = self.is_linked & self.graph.get_state_mask(state)
        else:
            derived = self.get_tree_members(feature_index)[1:]
        return self.graph.links.iloc[self.graph.link_row[derived]]

    def find_largest_trees(self, *, state: str | None = None, max_count: int = 50) -> IntArray:
        """Find the trees with the most derived features.

        Parameters
        ----------
        state
            Count only the derived features in this state. Ties are broken by total size.
        max_count
            The maximum number of trees.

        Returns
        -------
        IntArray
            The rows of their roots, largest tree first.
        """
        roots = self.root[self.is_linked & self.graph.get_state_mask(state)]
        counts = np.bincount(roots, minlength=len(self.root))
        unique_roots = np.flatnonzero(counts)
        return unique_roots[np.lexsort((-self.size[unique_roots], -counts[unique_roots]))][
            :max_count
        ]

    def search_by_name(
        self, query: str, *, state: str | None = None, max_count: int = 50
    ) -> IntArray:
        """Find the best match for a name in each tree.

        Parameters
        ----------
        query
            A name or part of one. Case, accents and abbreviations such as "St." are ignored.
        state
            Match only the features in this state.
        max_count
            The maximum number of results.

        Returns
        -------
        IntArray
            Feature rows, at most one per tree, best first.
        """
        all_scores = self.graph.score_name_matches(query) * self.graph.get_state_mask(state)
        rows = np.flatnonzero(all_scores)
        scores, roots = all_scores[rows], self.root[rows]
        match_counts = np.bincount(roots)[roots]
        # "Hudson" should find the river's tree before a hamlet with exactly that name, and before
        # a larger tree in which one member has the word.
        is_single_word = len(tokenize_name(query)) == 1
        tiers = np.where(
            is_single_word & (scores == _EXACT_MATCH_SCORE), _WHOLE_WORD_MATCH_SCORE, scores
        )
        order = np.lexsort((self.depth[rows], -scores, -self.size[roots], -match_counts, -tiers))
        rows = rows[order]
        return rows[~pd.Index(self.root[rows]).duplicated()][:max_count]

    def select_example_root(self) -> int | None:
        """Return the root of a deep, varied and small tree to display by default, or None."""
        rows = np.flatnonzero(self.is_linked)
        if not len(rows):
            return None
        categories = self.graph.features["category"]
        derived = pd.DataFrame(
            {
                "root": self.root[rows],
                "category": categories.iloc[rows].to_numpy(),
                "source": self.graph.source[rows],
                "probability": self.graph.probability[rows],
            }
        )
        # Each further feature of a category scores less, and below 0 from the fifth on.
        derived["novelty"] = 1 - 0.3 * derived.groupby(["root", "category"]).cumcount()
        trees = derived.groupby("root")
        scores = trees["novelty"].sum() + trees["source"].nunique().clip(upper=6)
        scores += 4 * (categories.iloc[scores.index] == "river").to_numpy()
        scores -= np.maximum(0, self.size[scores.index] - MAX_EXAMPLE_TREE_SIZE)
        return int((scores * trees["probability"].mean()).idxmax())
