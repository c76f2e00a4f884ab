"""Hyperparameters of a large atlas. This module does not import torch."""

from dataclasses import dataclass, field, replace

from toponymy.training.large.generator_config import GeneratorConfig
from toponymy.training.large.model_config import DistanceConfig, LargeModelConfig

MIN_LARGE_PLACE_COUNT = 500_000  # from this size, `toponymy train` selects a large atlas


@dataclass(frozen=True)
class LargeAtlasConfig:
    """The settings of every stage. The field names are stored in model cards."""

    seed: int = 0

    unit_count: int = 12_000  # at most, unless the countries have more provinces
    country_exponent: float = 0.65  # an area's share of the units is proportional to places ** this
    min_unit_place_count: int = 100  # mean per unit, below which a province is not split further
    held_out_per_country: int = 60  # places reserved for calibration

    pattern_place_count: int = 270_000  # sample whose n-grams Patterns counts, at 42 bytes each
    pattern_names_per_unit: int = 5  # minimum in that sample, for a unit that has so many

    model: LargeModelConfig = field(default_factory=LargeModelConfig)
    distances: DistanceConfig = field(default_factory=DistanceConfig)
    generator: GeneratorConfig = field(default_factory=GeneratorConfig)

    def scale_budget(self, factor: float) -> LargeAtlasConfig:
        """Scale the number of names that the networks and the distances are computed from.

        Parameters
        ----------
        factor
            Positive. The training time of those stages is about proportional to it.

        Returns
        -------
        LargeAtlasConfig
            A copy with the same model sizes and units.
        """

        def scale_count(count: int) -> int:
            return max(1, round(factor * count))

        model, distances, generator = self.model, self.distances, self.generator
        return replace(
            self,
            model=replace(model, sample_count=scale_count(model.sample_count)),
            distances=replace(distances, names_per_unit=scale_count(distances.names_per_unit)),
            generator=replace(generator, sample_count=scale_count(generator.sample_count)),
        )
