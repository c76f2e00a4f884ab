"""Fitting, ONNX export and calibration of an atlas's two models."""

from collections.abc import Callable, Iterator
from dataclasses import asdict, replace

import numpy as np
import pandas as pd
import torch
from anyascii import anyascii
from scipy import sparse
from scipy.optimize import minimize
from torch import Tensor, nn
from torch.nn import functional as F

from toponymy.names.alphabet import find_particles
from toponymy.names.base_checkpoint import Card
from toponymy.names.bloom_filter import BloomFilter
from toponymy.names.checkpoint import Checkpoint
from toponymy.names.evaluation import PosteriorScorer, aggregate_metrics, compute_credible_region
from toponymy.names.generation import sample_names
from toponymy.names.hellinger import HellingerDistances, estimate_bhattacharyya_coefficients
from toponymy.names.model import LetterNetwork, NameModel, NgramNetwork
from toponymy.names.ngrams import NGRAM_LENGTHS, NgramTable
from toponymy.training.atlas.config import AtlasConfig
from toponymy.training.atlas.dataset import TrainingCorpus
from toponymy.training.atlas.letter_model import (
    InferenceLetterModel,
    LetterModel,
    LocationEncoder,
    compute_target_log_probabilities,
)
from toponymy.training.atlas.ngram_model import NgramModel
from toponymy.training.loop import TrainingRun, create_length_batches
from toponymy.training.onnx_export import convert_weights_to_float16, export_to_onnx
from toponymy.types import FloatArray, StageProgressCallback


def fit_checkpoint(
    corpus: TrainingCorpus,
    config: AtlasConfig,
    run: TrainingRun,
    *,
    file_name: str,
    credit: str,
    command: str,
) -> Checkpoint:
    """Train, export and calibrate both models, and estimate the distances between units.

    The held-out names are used for calibration and metrics, then added to the n-gram counts.

    Parameters
    ----------
    corpus
        The training and held-out places.
    config
        Model sizes and schedules.
    run
        Stores resumable state and receives progress.
    file_name, credit, command
        The data file, its attribution and the training command, for the model card.

    Returns
    -------
    Checkpoint
        The atlas, not yet saved, with its metrics under `card.scores["held_out"]`.
    """
    region, places = corpus.region, corpus.places
    ngram_table = corpus.count_ngrams(include_held_out=False)
    letter_graph = export_letter_model(fit_letter_model(corpus, config, run))
    ngram_graph = export_ngram_model(fit_ngram_model(corpus, ngram_table, config, run))
    model = NameModel(
        corpus.alphabet,
        LetterNetwork(letter_graph, len(region.units)),
        NgramNetwork(ngram_graph),
        ngram_table,
        corpus.prior,
    )

    held_out = places[places["held_out"]]
    held_out_names = held_out["normalized_name"].tolist()
    letter_scores, ngram_scores = (
        model.score_letters(held_out_names),
        model.score_ngrams(held_out_names),
    )
    model = calibrate_exponents(model, corpus, letter_scores, ngram_scores, widen=config.widen)
    scorer = PosteriorScorer(corpus.prior, corpus.unit_centers, region.unit_areas_km2)
    metrics = aggregate_metrics(
        scorer.score_names(model.compute_posterior(letter_scores, ngram_scores), held_out)
    )

    card = Card(
        data={
            "file": file_name,
            "places": len(places),
            "names": int(places["normalized_name"].nunique()),
        },
        credit=credit,
        command=command,
        settings=asdict(config),
        scores={"held_out": metrics},
        particles=find_particles(places["name"]),
        unusual_bits=round(
            float(np.quantile(model.compute_surprisal(held_out_names, letter_scores), 0.995)), 2
        ),
    )
    coefficients = estimate_bhattacharyya_coefficients(
        sample_log_likelihoods(model, config.samples, config.seed, run.on_progress)
    )
    return Checkpoint(
        card,
        region,
        replace(model, ngram_table=corpus.count_ngrams(include_held_out=True)),
        corpus.unit_centers,
        BloomFilter.from_names(set(places["normalized_name"])),
        HellingerDistances.from_coefficients(
            coefficients, region.interior_edges["left"], region.interior_edges["right"]
        ),
    )


def calibrate_exponents(
    model: NameModel,
    corpus: TrainingCorpus,
    letter_log_likelihoods: FloatArray,
    ngram_log_likelihoods: FloatArray,
    *,
    widen: bool,
) -> NameModel:
    """Fit the exponents of the two likelihoods by minimizing the held-out log loss.

    Parameters
    ----------
    model
        The model to calibrate.
    corpus
        Gives the true units of the held-out places, and the final factor `config.temper`.
    letter_log_likelihoods, ngram_log_likelihoods
        Shape (held-out places, units).
    widen
        If True, scale both exponents down, by at most half, until the 80% credible regions contain
        80% of the held-out places.

    Returns
    -------
    NameModel
        A copy of `model` with the exponents, rounded to three decimals.
    """
    true_units = corpus.places.loc[corpus.places["held_out"], "unit"].to_numpy()
    true_unit_index = np.arange(len(true_units)), true_units
    weights = corpus.compute_unit_weights(corpus.config.country_cap)[true_units]

    def compute_held_out_posterior(exponents: FloatArray) -> FloatArray:
        return replace(model, exponents=tuple(exponents)).compute_posterior(
            letter_log_likelihoods, ngram_log_likelihoods
        )

    def compute_log_loss(exponents: FloatArray) -> float:
        return float(
            np.average(
                -np.log(compute_held_out_posterior(exponents)[true_unit_index] + 1e-300),
                weights=weights,
            )
        )

    def compute_coverage(exponents: FloatArray) -> float:
        is_covered = compute_credible_region(
            compute_held_out_posterior(exponents), 0.8, corpus.region.unit_areas_km2
        )[true_unit_index]
        return float(np.average(is_covered, weights=weights))

    best_exponents = minimize(
        compute_log_loss, [0.3, 0.8], bounds=[(0, 1.5)] * 2, method="Nelder-Mead", tol=1e-3
    ).x
    for scale in np.linspace(1, 0.5, 51):
        if not widen or compute_coverage(scale * best_exponents) >= 0.8:
            break
    letter_exponent, ngram_exponent = (
        round(float(exponent), 3) for exponent in corpus.config.temper * scale * best_exponents
    )
    return replace(model, exponents=(letter_exponent, ngram_exponent))


def sample_log_likelihoods(
    model: NameModel, round_count: int, seed: int, on_progress: StageProgressCallback
) -> Iterator[FloatArray]:
    """Sample one name per unit in each round, and score it in every unit.

    Parameters
    ----------
    model
        Its letter network samples and scores the names.
    round_count
        Number of names to sample per unit.
    seed
        Seed of the sampling.
    on_progress
        Called after each round, with the stage "Borders".

    Yields
    ------
    FloatArray
        Shape (units, units): log P(name sampled in the row's unit | the column's unit).
    """
    rng = np.random.default_rng(seed)
    for round_number in range(1, round_count + 1):
        names, _ = sample_names(model, np.arange(len(model.prior)), rng)
        yield model.score_letters(names)
        on_progress("Borders", round_number / round_count)


def fit_letter_model(
    corpus: TrainingCorpus, config: AtlasConfig, run: TrainingRun
) -> InferenceLetterModel:
    """Train the letter model to maximize the likelihood of each name at its position.

    Parameters
    ----------
    corpus
        Its held-out places are not used.
    config
        Model sizes and schedule.
    run
        Runs the stage "Letters".

    Returns
    -------
    InferenceLetterModel
        The model with one location embedding per unit, in evaluation mode.
    """
    torch.manual_seed(config.seed)
    model = LetterModel(len(corpus.alphabet), config)
    location_encoder = LocationEncoder(config.rank, corpus.country_indices)
    places = corpus.places[~corpus.places["held_out"]]
    codes, lengths = _encode_names(corpus, places)
    xy = torch.tensor(places[["x", "y"]].to_numpy(np.float32)) / corpus.spacing_km
    unit_indices = torch.tensor(places["unit"].to_numpy())
    # A name used n times has total weight √n, because most queries are new names, not common ones.
    weights = corpus.compute_unit_weights(config.training_cap)[places["unit"]]
    sampling_probabilities = torch.tensor((weights / places["use_count"].to_numpy()) ** 0.5)
    drop_accents = _create_accent_dropout(corpus)
    batch_size = int(np.clip(len(places) // 250, 16, 128))
    # bfloat16 is two or three times faster with hardware support, and far slower without it.
    use_bfloat16 = bool(torch.cpu.get_capabilities().get("avx512_bf16"))

    def create_batches() -> list[Tensor]:
        return create_length_batches(
            (torch.rand(len(sampling_probabilities)) < sampling_probabilities).nonzero()[:, 0],
            lengths,
            batch_size,
        )

    def compute_loss(row_indices: Tensor) -> Tensor:
        batch_codes, step_mask = _trim_padding(codes, row_indices)
        batch_codes = drop_accents(batch_codes)
        with torch.autocast("cpu", torch.bfloat16, enabled=use_bfloat16):
            embeddings = location_encoder(
                xy[row_indices] + config.jitter * torch.randn(len(row_indices), 2),
                unit_indices[row_indices],
            )
            logits, _ = model(batch_codes[:, :-1], embeddings[:, None])
        total_loss = F.cross_entropy(
            logits[..., 0][step_mask].float(), batch_codes[:, 1:][step_mask], reduction="sum"
        )
        return total_loss / (10 * batch_size)

    trained_modules = nn.ModuleList([model, location_encoder])
    run.fit(
        "Letters",
        trained_modules,
        create_batches,
        compute_loss,
        epochs=config.epochs,
        learning_rate=config.rate,
        weight_decay=0.15,
    )
    unit_centers = torch.tensor(corpus.unit_centers / corpus.spacing_km, dtype=torch.float32)
    return InferenceLetterModel(
        model,
        _refine_location_embeddings(model, location_encoder, unit_centers, codes, unit_indices),
    ).eval()


@torch.no_grad()
def _refine_location_embeddings(
    model: LetterModel,
    location_encoder: LocationEncoder,
    unit_centers: Tensor,
    codes: Tensor,
    unit_indices: Tensor,
) -> Tensor:
    """Return each unit's embedding as a posterior-weighted mean over its nearest units.

    A smooth function of position blurs a language border over several units. Treating a unit's
    position as uncertain, and its names as evidence, assigns the unit to one side.
    """
    distances, nearest_indices = torch.cdist(unit_centers, unit_centers).topk(
        min(48, len(unit_centers)), largest=False
    )
    candidates = location_encoder(unit_centers, torch.arange(len(unit_centers)))[nearest_indices]
    log_likelihoods, lengths = torch.zeros_like(distances), codes.count_nonzero(dim=1)
    for row_indices in torch.split(lengths.argsort(stable=True), 128):
        batch_codes, step_mask = _trim_padding(codes, row_indices)
        logits, _ = model(batch_codes[:, :-1], candidates[unit_indices[row_indices]])
        log_likelihoods.index_add_(
            0,
            unit_indices[row_indices],
            (
                compute_target_log_probabilities(logits, batch_codes[:, 1:]) * step_mask[..., None]
            ).sum(1),
        )
    posterior = (0.7 * log_likelihoods - (distances / 1.3).square() / 2).softmax(dim=1)
    return torch.einsum("uc,ucr->ur", posterior, candidates)


def fit_ngram_model(
    corpus: TrainingCorpus, ngram_table: NgramTable, config: AtlasConfig, run: TrainingRun
) -> NgramModel:
    """Train the n-gram model to predict each rare name's unit from leave-one-out counts.

    Parameters
    ----------
    corpus
        Only its rare names that are not held out are training examples.
    ngram_table
        Counts that include those names. A name's own counts are subtracted in its batch.
    config
        Model sizes and schedule.
    run
        Runs the stage "N-grams".

    Returns
    -------
    NgramModel
        The model, in evaluation mode.
    """
    torch.manual_seed(config.seed)
    model = NgramModel(
        len(corpus.alphabet),
        corpus.unit_centers / corpus.spacing_km,
        corpus.region.unit_areas_km2 / corpus.spacing_km**2,
        corpus.density_prior,
        corpus.country_indices,
        config,
    )
    places = corpus.places[corpus.places["rare"] & ~corpus.places["held_out"]]
    codes, lengths = _encode_names(corpus, places)
    unit_indices = torch.tensor(places["unit"].to_numpy())
    name_ids = places["name_id"].to_numpy()
    entries = np.ones(len(places), bool), (name_ids, unit_indices.numpy())
    name_unit_matrix = sparse.csr_array(entries, shape=(name_ids.max() + 1, len(corpus.prior)))
    weights = corpus.compute_unit_weights(config.training_cap)
    log_prior = torch.tensor(np.log(corpus.density_prior * weights), dtype=torch.float32)
    drop_accents = _create_accent_dropout(corpus)

    def create_batches() -> list[Tensor]:
        row_indices = torch.arange(len(places))
        if config.training_cap:
            row_indices = row_indices[
                torch.rand(len(row_indices)) < torch.tensor(weights)[unit_indices]
            ]
        if config.gram_names:
            row_indices = row_indices[torch.randperm(len(row_indices))[: config.gram_names]]
        return create_length_batches(row_indices, lengths, 32)

    def compute_loss(row_indices: Tensor) -> Tensor:
        batch_codes = drop_accents(_trim_padding(codes, row_indices)[0])
        counts = ngram_table.get_counts(batch_codes.numpy())
        batch_rows, own_units = name_unit_matrix[name_ids[row_indices.numpy()]].nonzero()
        counts[batch_rows, :, :, own_units] = np.maximum(counts[batch_rows, :, :, own_units] - 1, 0)
        return F.cross_entropy(
            model(batch_codes, torch.from_numpy(counts)) + log_prior, unit_indices[row_indices]
        )

    run.fit(
        "N-grams",
        model,
        create_batches,
        compute_loss,
        epochs=config.gram_epochs,
        learning_rate=1e-2,
        weight_decay=0.01,
    )
    return model


def _create_accent_dropout(corpus: TrainingCorpus) -> Callable[[Tensor], Tensor]:
    """Return a function that removes the accents of each row with probability `config.plain`."""
    probability, alphabet = corpus.config.plain, corpus.alphabet
    if not probability:
        return lambda codes: codes
    ascii_letters = "".join(anyascii(letter)[:1].lower() or letter for letter in alphabet.letters)
    ascii_codes = torch.tensor(alphabet.encode([ascii_letters])[0])
    return lambda codes: torch.where(
        torch.rand(len(codes), 1) < probability, ascii_codes[codes], codes
    )


def _encode_names(corpus: TrainingCorpus, places: pd.DataFrame) -> tuple[Tensor, Tensor]:
    """Return the padded codes of the places' normalized names, and the length of each name."""
    codes = torch.tensor(corpus.alphabet.encode(places["normalized_name"].tolist()))
    return codes, codes.count_nonzero(dim=1)


def _trim_padding(codes: Tensor, row_indices: Tensor) -> tuple[Tensor, Tensor]:
    """Return the selected rows cut to their longest name, and the mask of unpadded target steps."""
    lengths = codes[row_indices].count_nonzero(dim=1)
    trimmed_codes = codes[row_indices, : lengths.max() + 2]
    return trimmed_codes, torch.arange(trimmed_codes.shape[1] - 1) <= lengths[:, None]


def export_letter_model(model: InferenceLetterModel) -> bytes:
    """Export the letter model with float16 weights.

    Parameters
    ----------
    model
        The result of `fit_letter_model`.

    Returns
    -------
    bytes
        The serialized ONNX graph that `LetterNetwork` runs.
    """
    codes = torch.ones(2, 3, dtype=torch.int64)
    state = torch.zeros(2, 2, model.model.lstm.hidden_size)
    graph = export_to_onnx(
        model,
        {
            "codes": (codes, {0: "names", 1: "steps"}),
            "targets": (codes.clone(), {0: "names", 1: "steps"}),
            "units": (torch.zeros(2, 4, dtype=torch.int64), {0: "names_or_one", 1: "units"}),
            "state": (state, {1: "names"}),
        },
        {
            "scored": {0: "names", 1: "steps", 2: "units"},
            "next": {0: "names"},
            "after": {1: "names"},
        },
    )
    convert_weights_to_float16(graph.graph)
    return bytes(graph.SerializeToString())


def export_ngram_model(model: NgramModel) -> bytes:
    """Export the n-gram model, which is small enough to keep float32 weights.

    Parameters
    ----------
    model
        The result of `fit_ngram_model`.

    Returns
    -------
    bytes
        The serialized ONNX graph that `NgramNetwork` runs.
    """
    counts = torch.zeros(2, len(NGRAM_LENGTHS), 5, len(model.smoothing.prior))
    graph = export_to_onnx(
        model,
        {
            "codes": (torch.ones(2, 7, dtype=torch.int64), {0: "names", 1: "steps"}),
            "counts": (counts, {0: "names", 2: "starts"}),
        },
        {"evidence": {0: "names"}},
    )
    return bytes(graph.SerializeToString())
