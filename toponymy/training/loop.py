"""The seeded, resumable training loop of every torch model."""

import io
import math
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

import torch
from torch import Tensor, nn

from toponymy.types import StageProgressCallback


@dataclass(frozen=True)
class TrainingRun:
    """The state that the stages of one training run share.

    Attributes
    ----------
    directory
        Holds one `<stage>.pt` file per stage, with the state after its last finished epoch.
    seed
        Base of the random seed of each epoch.
    on_progress
        Called after each step with the stage name and the fraction done, in [0, 1].
    """

    directory: Path
    seed: int
    on_progress: StageProgressCallback

    def fit(
        self,
        stage: str,
        model: nn.Module,
        create_batches: Callable[[], list[Tensor]],
        compute_loss: Callable[[Tensor], Tensor],
        *,
        epochs: int,
        learning_rate: float,
        weight_decay: float,
    ) -> None:
        """Train `model` with AdamW, resuming after the last finished epoch of `stage`.

        Each epoch is seeded separately, so a resumed run gives the same weights as an uninterrupted
        one. The gradient norm is clipped to 1.

        Parameters
        ----------
        stage
            Name of the state file, and label passed to `on_progress`.
        model
            Updated in place, and left in evaluation mode.
        create_batches
            Called after seeding each epoch. Returns one tensor of indices per batch.
        compute_loss
            Maps one of those tensors to a scalar loss.
        epochs
            Total number of epochs, including those already finished.
        learning_rate
            Scale of the schedule: linear warm-up over 3% of the steps, then linear decay to 0.
        weight_decay
            AdamW's decoupled weight decay.
        """
        optimizer = torch.optim.AdamW(
            model.parameters(),
            learning_rate,
            betas=(0.9, 0.98),
            weight_decay=weight_decay,
            fused=True,
        )
        state_path, finished_epoch_count = self.directory / f"{stage}.pt", 0
        if state_path.exists():
            finished_epoch_count, model_state, optimizer_state = torch.load(
                state_path, weights_only=True
            )
            model.load_state_dict(model_state)
            optimizer.load_state_dict(optimizer_state)

        model.train()
        for epoch in range(finished_epoch_count, epochs):
            torch.manual_seed(self.seed * 1_000 + epoch)
            batches = create_batches()
            for step, batch in enumerate(batches):
                progress = (epoch + step / len(batches)) / epochs
                optimizer.param_groups[0]["lr"] = learning_rate * min(
                    0.01 + progress / 0.03, 1 - progress
                )
                optimizer.zero_grad()
                torch.autograd.backward(compute_loss(batch))
                nn.utils.clip_grad_norm_(model.parameters(), 1)
                optimizer.step()
                self.on_progress(stage, progress)
            temporary_path = state_path.with_suffix(".part")
            buffer = io.BytesIO()  # torch's file writer reports a full disk as a RuntimeError
            torch.save((epoch + 1, model.state_dict(), optimizer.state_dict()), buffer)
            temporary_path.write_bytes(buffer.getbuffer())
            temporary_path.replace(state_path)
        model.eval()
        self.on_progress(stage, 1)


@contextmanager
def open_resumable_run(
    output_path: Path, fingerprint: bytes, seed: int, on_progress: StageProgressCallback
) -> Iterator[TrainingRun]:
    """Create or reopen a run's directory, and delete it if the block raises no exception.

    Parameters
    ----------
    output_path
        Path of the final model. The state is kept in `<output_path>.training`.
    fingerprint
        Serialized data and configuration. Its hash names the run's directory, so that a run never
        resumes from the weights of a different one.
    seed, on_progress
        See `TrainingRun`.

    Yields
    ------
    TrainingRun
        The run, whose directory exists.
    """
    runs_directory = output_path.resolve().with_name(f"{output_path.resolve().name}.training")
    run = TrainingRun(runs_directory / sha256(fingerprint).hexdigest()[:16], seed, on_progress)
    run.directory.mkdir(mode=0o700, parents=True, exist_ok=True)  # the data may be private
    torch.set_flush_denormal(True)  # denormal arithmetic would slow every step
    try:
        yield run
    finally:
        # The mode applies to all code in this thread, and can crash SciPy's KDTree.
        torch.set_flush_denormal(False)
    shutil.rmtree(run.directory)
    if not any(runs_directory.iterdir()):
        runs_directory.rmdir()


def create_length_batches(row_indices: Tensor, lengths: Tensor, batch_size: int) -> list[Tensor]:
    """Group rows of similar length into shuffled batches, to minimize padding.

    Parameters
    ----------
    row_indices
        Indices into `lengths` of the rows to use.
    lengths
        Sequence length of every row.
    batch_size
        Maximum number of rows in a batch.

    Returns
    -------
    list of Tensor
        The row indices of each batch.
    """
    noisy_lengths = lengths[row_indices] + 2 * torch.rand(len(row_indices))
    batch_count = math.ceil(len(row_indices) / batch_size)
    batches = row_indices[noisy_lengths.argsort()].tensor_split(batch_count)
    return [batches[i] for i in torch.randperm(len(batches))]
