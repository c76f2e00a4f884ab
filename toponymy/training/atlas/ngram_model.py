"""The model that locates a name from the spatial distribution of its n-grams.

A small convolutional network weights each n-gram by its length, frequency and spatial variance. The
weighted counts are smoothed by learned short-range and long-range kernels, and the smoothed maps
are combined into one log likelihood ratio per unit. An additive term, computed directly from the
letters and the position, covers patterns that no n-gram matches exactly.
"""

from functools import cached_property

import numpy as np
import torch
from scipy.cluster.vq import kmeans2
from torch import Tensor, nn
from torch.nn import functional as F

from toponymy.names.alphabet import BOUNDARY_CODE
from toponymy.names.ngrams import NGRAM_LENGTHS
from toponymy.training.atlas.config import AtlasConfig
from toponymy.training.atlas.letter_model import CountryEmbedding
from toponymy.types import FloatArray, IntArray

_SHORT_RANGE_KERNEL_COUNT, _LONG_RANGE_KERNEL_COUNT = 2, 3
_KERNEL_COUNT = _SHORT_RANGE_KERNEL_COUNT + _LONG_RANGE_KERNEL_COUNT
_CHANNEL_COUNT, _HIDDEN_SIZE, _LETTER_EMBEDDING_SIZE, _FOURIER_FREQUENCY_COUNT = 32, 16, 8, 48


class NgramModel(nn.Module):
    """Maps n-gram counts to log P(name | unit), up to a constant per name.

    Parameters
    ----------
    alphabet_size
        Number of symbols, including the boundary.
    unit_centers
        Positions in spacings, shape (units, 2).
    unit_areas
        Areas in square spacings.
    prior
        Fraction of the places in each unit.
    country_indices
        Country of each unit, or None to ignore countries.
    config
        Gives `anchors`, `neighbours` and `seed`.
    """

    def __init__(
        self,
        alphabet_size: int,
        unit_centers: FloatArray,
        unit_areas: FloatArray,
        prior: FloatArray,
        country_indices: IntArray | None,
        config: AtlasConfig,
    ) -> None:
        super().__init__()
        self.weighting = _NgramWeighting(alphabet_size, unit_centers)
        self.smoothing = _SpatialSmoothing(unit_centers, unit_areas, prior, country_indices, config)
        self.letter_scorer = _LetterLocationScorer(alphabet_size, unit_centers, country_indices)
        self.log_rate_floor = nn.Parameter(torch.full((_KERNEL_COUNT, 1), -1.0))
        self.exponents = nn.Linear(_CHANNEL_COUNT, _KERNEL_COUNT)
        self.summary_projection = nn.Linear(_CHANNEL_COUNT, _HIDDEN_SIZE)
        self.correction_input = nn.Linear(_KERNEL_COUNT + 1, _HIDDEN_SIZE, bias=False)
        self.correction_output = nn.Linear(_HIDDEN_SIZE, 1, bias=False)

    def forward(self, codes: Tensor, counts: Tensor) -> Tensor:
        """Score names in every unit.

        Parameters
        ----------
        codes
            Encoded names with both boundary symbols, shape (names, steps).
        counts
            `NgramTable.get_counts` of `codes`, shape (names, n-gram lengths, starts, units).

        Returns
        -------
        Tensor
            Unnormalized log likelihoods, shape (names, units).
        """
        prior = self.smoothing.prior
        weights, summary = self.weighting(codes, counts)
        rates = self.smoothing(weights @ counts.flatten(1, 2)) + self.log_rate_floor.exp()
        log_ratios = (rates / (rates @ prior[:, None])).log()

        log_product = (0.3 * self.exponents(summary) + 1 / _KERNEL_COUNT)[:, None] @ log_ratios
        log_density = (prior * len(prior)).log() + torch.zeros_like(log_product)
        unit_features = self.correction_input.weight @ (
            torch.cat([log_ratios.clamp(min=-8), log_density], dim=1) / 2
        )
        correction = self.correction_output.weight @ F.relu(
            unit_features + self.summary_projection(summary)[:, :, None]
        )
        log_likelihoods: Tensor = (log_product + correction)[:, 0] + self.letter_scorer(codes)
        return log_likelihoods


class _LetterLocationScorer(nn.Module):
    """Dot product of a convolutional name embedding and a Fourier embedding of each unit."""

    unit_centers: Tensor
    frequencies: Tensor

    def __init__(
        self, alphabet_size: int, unit_centers: FloatArray, country_indices: IntArray | None
    ) -> None:
        super().__init__()
        scales = torch.logspace(0.35, 1.55, _FOURIER_FREQUENCY_COUNT)
        self.register_buffer("unit_centers", torch.tensor(unit_centers, dtype=torch.float32))
        self.register_buffer(
            "frequencies", F.normalize(torch.randn(2, _FOURIER_FREQUENCY_COUNT), dim=0) / scales
        )
        self.embedding = nn.Embedding(alphabet_size, _CHANNEL_COUNT)
        self.convolution = nn.Conv1d(_CHANNEL_COUNT, 192, 5, padding=2)
        self.name_projection = nn.Sequential(nn.Dropout(0.2), nn.Linear(192, _CHANNEL_COUNT))
        self.location_projection = nn.Linear(2 * _FOURIER_FREQUENCY_COUNT, _CHANNEL_COUNT)
        self.country_embedding = CountryEmbedding(country_indices, _CHANNEL_COUNT)

    def forward(self, codes: Tensor) -> Tensor:
        """Return the scores of encoded names, shape (names, units)."""
        sequence_lengths = (codes != BOUNDARY_CODE).sum(dim=1, keepdim=True) + 2
        mask = (torch.arange(codes.shape[1]) < sequence_lengths).float()[:, None]
        hidden = F.gelu(self.convolution(self.embedding(codes).transpose(1, 2) * mask))
        phase = self.unit_centers @ self.frequencies
        unit_embeddings = self.country_embedding(
            self.location_projection(torch.cat([phase.sin(), phase.cos()], dim=1))
        )
        scores: Tensor = (
            0.3 * self.name_projection((hidden + mask - 1).amax(dim=2)) @ unit_embeddings.T
        )
        return scores


class _NgramWeighting(nn.Module):
    """Computes a weight for each n-gram of a name and each smoothing kernel."""

    position_moments: Tensor
    ngram_lengths: Tensor

    def __init__(self, alphabet_size: int, unit_centers: FloatArray) -> None:
        super().__init__()
        xy = torch.tensor(unit_centers, dtype=torch.float32) / 25
        moments = [torch.ones(len(xy), 1), xy, xy.square().sum(dim=1, keepdim=True)]
        self.register_buffer("position_moments", torch.cat(moments, dim=1))
        self.register_buffer("ngram_lengths", torch.tensor(NGRAM_LENGTHS)[:, None])
        feature_count = 7 + 2 * _LETTER_EMBEDDING_SIZE
        self.embedding = nn.Embedding(alphabet_size, _LETTER_EMBEDDING_SIZE)
        self.first_convolution = nn.Conv2d(feature_count, _CHANNEL_COUNT, 3, padding=1)
        self.second_convolution = nn.Conv2d(_CHANNEL_COUNT, _CHANNEL_COUNT, 3, padding=1)
        self.weight_projection = nn.Conv2d(_CHANNEL_COUNT + feature_count, _KERNEL_COUNT, 1)

    def forward(self, codes: Tensor, counts: Tensor) -> tuple[Tensor, Tensor]:
        """Return weights (names, kernels, n-grams) and name summaries (names, channels)."""
        total, x_sum, y_sum, square_sum = (counts @ self.position_moments).unbind(dim=-1)
        is_seen, inverse_total = (total > 0).float(), 1 / total.clamp(min=1)
        variance = (
            square_sum * inverse_total
            - (x_sum * inverse_total).square()
            - (y_sum * inverse_total).square()
        )

        starts = torch.arange(counts.shape[2])
        sequence_lengths = (codes != BOUNDARY_CODE).sum(dim=1)[:, None, None] + 2
        mask = (starts + self.ngram_lengths <= sequence_lengths).float()
        padded_codes = F.pad(codes, (0, int(NGRAM_LENGTHS[-1])))
        end_codes = [
            padded_codes[:, starts + 0 * self.ngram_lengths],
            padded_codes[:, starts + self.ngram_lengths - 1],
        ]
        scalar_features = [
            is_seen,
            (total + 1).log() / 3,
            (variance.clamp(min=0) + 4e-4).log() * is_seen / 4,
            self.ngram_lengths / 4,
            self.ngram_lengths / sequence_lengths,
            starts / sequence_lengths,
            mask,
        ]
        features = torch.cat(
            [
                torch.stack([feature * mask for feature in scalar_features], dim=-1),
                *map(self.embedding, end_codes),
            ],
            dim=-1,
        )
        mask = mask[:, None]  # keeps padding out of the convolutions
        features = features.permute(0, 3, 1, 2) * mask
        hidden = F.gelu(self.first_convolution(features)) * mask
        hidden = F.gelu(self.second_convolution(hidden)) * mask

        weights = (
            (2 * self.weight_projection(torch.cat([hidden, features], dim=1)) - 1)
            .clamp(max=8)
            .exp()
        )
        summary = hidden.sum(dim=(2, 3)) / mask.sum(dim=(2, 3))
        return (weights * (is_seen * inverse_total)[:, None]).flatten(2), summary


class _SpatialSmoothing(nn.Module):
    """Smooths counts over nearby units, giving rates relative to the density of places.

    Short-range kernels cover each unit's nearest neighbors and long-range kernels are evaluated on
    a few anchors, so the cost is linear in the number of units. If countries are given, the widest
    kernel is replaced by one that is uniform over a country.
    """

    unit_centers: Tensor
    unit_areas: Tensor
    prior: Tensor
    nearest_indices: Tensor
    anchors: Tensor
    country_indices: Tensor | None

    def __init__(
        self,
        unit_centers: FloatArray,
        unit_areas: FloatArray,
        prior: FloatArray,
        country_indices: IntArray | None,
        config: AtlasConfig,
    ) -> None:
        super().__init__()
        anchors = unit_centers
        if len(unit_centers) > config.anchors:
            rng = np.random.default_rng(config.seed)
            anchors, _ = kmeans2(unit_centers, config.anchors, minit="++", rng=rng)
        buffers = {
            "unit_centers": unit_centers,
            "unit_areas": unit_areas,
            "prior": prior,
            "anchors": anchors,
        }
        for name, values in buffers.items():
            self.register_buffer(name, torch.tensor(values, dtype=torch.float32))
        distances = _compute_euclidean_distance(self.unit_centers[:, None], self.unit_centers)
        nearest_indices = distances.topk(
            min(config.neighbours, len(unit_centers)), largest=False
        ).indices
        self.register_buffer("nearest_indices", nearest_indices.int())
        self.register_buffer(
            "country_indices", None if country_indices is None else torch.tensor(country_indices)
        )
        country_term_count = 0 if country_indices is None else 1
        self.short_range_kernel = nn.Sequential(
            nn.Linear(7 + country_term_count, 16),
            nn.GELU(),
            nn.Linear(16, _SHORT_RANGE_KERNEL_COUNT),
        )
        self.log_range = nn.Parameter(
            torch.linspace(0.2, 1.7, _LONG_RANGE_KERNEL_COUNT - country_term_count)[:, None, None]
        )

    def forward(self, counts: Tensor) -> Tensor:
        """Return smoothed rates for `counts`; both have shape (names, kernels, units)."""
        # The exported graph computes the geometry at load time; storing it would take megabytes.
        pair_features, distances, anchor_weights, anchor_distances = (
            self._cached_geometry if self.training else self._compute_geometry()
        )
        short_range = self._smooth_short_range(
            counts[:, :_SHORT_RANGE_KERNEL_COUNT], pair_features, distances
        )
        long_range = self._smooth_long_range(
            counts[:, _SHORT_RANGE_KERNEL_COUNT : _SHORT_RANGE_KERNEL_COUNT + len(self.log_range)],
            anchor_weights,
            anchor_distances,
        )
        if self.country_indices is None:
            return torch.cat([short_range, long_range], dim=1)
        membership = (
            self.country_indices[:, None] == torch.arange(int(self.country_indices.max()) + 1)
        ).float()
        country_rates = counts[:, -1].contiguous() @ membership / (self.prior @ membership)
        return torch.cat(
            [short_range, long_range, country_rates[:, None, self.country_indices]], dim=1
        )

    @cached_property
    def _cached_geometry(self) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        return self._compute_geometry()

    def _compute_geometry(self) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """Return the tensors that do not depend on trained weights.

        These are the features and the distances of each (unit, neighbor) pair, the soft assignment
        of units to anchors, and the distances between anchors.
        """
        nearest_indices = self.nearest_indices.long()
        distances = _compute_euclidean_distance(
            self.unit_centers[:, None], self.unit_centers[nearest_indices]
        )
        log_area, log_density = self.unit_areas.log(), (self.prior * len(self.prior)).log()
        side_sums = self.unit_areas.sqrt()[:, None] + self.unit_areas.sqrt()[nearest_indices]
        pair_features = [
            (distances + 1).log(),
            (distances == 0).float(),
            (distances / side_sums + 0.1).log(),
        ]
        for unit_feature in log_area, log_density:
            pair_features += [
                unit_feature[:, None].expand_as(distances),
                unit_feature[nearest_indices],
            ]
        if self.country_indices is not None:
            pair_features.append(
                (self.country_indices[:, None] == self.country_indices[nearest_indices]).float()
            )
        squared_distances = _compute_euclidean_distance(
            self.unit_centers[:, None], self.anchors
        ).square()
        anchor_logits = (squared_distances.amin(dim=1, keepdim=True) - squared_distances).clamp(
            min=-60
        )
        anchor_distances = _compute_euclidean_distance(self.anchors[:, None], self.anchors)
        return (
            torch.stack(pair_features, dim=-1),
            distances,
            (anchor_logits / 1.5).softmax(dim=1),
            anchor_distances,
        )

    def _smooth_short_range(
        self, counts: Tensor, pair_features: Tensor, distances: Tensor
    ) -> Tensor:
        nearest_indices = self.nearest_indices.long()
        kernel = (2 * self.short_range_kernel(pair_features) - distances[..., None]).exp()
        kernel = 0.1 * kernel / self.prior[nearest_indices][..., None]
        if self.training:  # much faster, but its ONNX export is a slow loop
            smoothed = [
                F.embedding_bag(
                    nearest_indices,
                    counts[:, index].T.contiguous(),
                    mode="sum",
                    per_sample_weights=kernel[:, :, index].contiguous(),
                ).T
                for index in range(_SHORT_RANGE_KERNEL_COUNT)
            ]
            return torch.stack(smoothed, dim=1)
        # This exports as GatherElements. Gather would call memcpy once per (unit, neighbor) pair.
        neighbor_counts = counts.gather(
            2, self.nearest_indices.T.flatten().expand(*counts.shape[:2], -1)
        )
        kernel = kernel.permute(2, 1, 0)
        return (neighbor_counts.reshape(-1, *kernel.shape) * kernel).sum(dim=2)

    def _smooth_long_range(
        self, counts: Tensor, anchor_weights: Tensor, anchor_distances: Tensor
    ) -> Tensor:
        kernel = (-anchor_distances / self.log_range.exp()).clamp(min=-40).exp()
        kernel = kernel / (self.prior[None] @ anchor_weights @ kernel)
        # A non-contiguous slice would be multiplied one name at a time.
        pooled = counts.contiguous() @ anchor_weights
        return (pooled.transpose(0, 1) @ kernel).transpose(0, 1).contiguous() @ anchor_weights.T


def _compute_euclidean_distance(a: Tensor, b: Tensor) -> Tensor:
    return (a - b).square().sum(dim=-1).sqrt()
