"""Create ONNX Runtime sessions: in this process, or in a sandbox process for untrusted graphs."""

from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from hashlib import sha256
from pathlib import Path
from threading import Semaphore
from types import SimpleNamespace
from typing import Any

import numpy as np
import onnxruntime

from toponymy.errors import CheckpointError
from toponymy.runtime.subprocess_worker import SubprocessWorker, WorkerError

SANDBOX_TIMEOUT_SECONDS = 20
SANDBOX_MAX_MEMORY_MB = 400
_MAX_OUTPUT_BYTES = 50_000_000
_MAX_CACHED_SESSIONS = 4
_LOG_SEVERITY_ERROR = 3

# The environment variable does not cover Windows builds that use ETW, or programs that imported
# the library before `toponymy`.
onnxruntime.disable_telemetry_events()


class UntrustedGraph(bytes):
    """A serialized ONNX model from an upload, which `create_session` runs only in the sandbox."""


class SandboxedSession:
    """A proxy for `onnxruntime.InferenceSession` that runs a graph in the sandbox process.

    All instances share one process, in which each call is limited to `SANDBOX_TIMEOUT_SECONDS`
    and `SANDBOX_MAX_MEMORY_MB`.

    Parameters
    ----------
    graph
        A serialized ONNX model that has passed `is_self_contained_graph`.
    """

    def __init__(self, graph: bytes) -> None:
        # Drop the `UntrustedGraph` type, or the worker would start a sandbox of its own.
        self._graph = bytes(memoryview(graph))
        self._digest = sha256(graph).digest()

    def get_inputs(self) -> list[SimpleNamespace]:
        """Return the `name` and `shape` of each input of the graph."""
        return self._call_worker(None, None)

    def run(self, output_names: list[str] | None, input_feed: Mapping[str, Any]) -> list[Any]:
        """Run the graph in the sandbox process.

        Parameters
        ----------
        output_names
            The outputs to compute, or None for all.
        input_feed
            An array for each input name.

        Returns
        -------
        list of ndarray
            The outputs, in the order of `output_names`.

        Raises
        ------
        CheckpointError
            If the graph fails, exceeds a limit, or outputs NaN or more than 50 MB.
        """
        return self._call_worker(output_names, input_feed)

    def _call_worker(
        self, output_names: list[str] | None, input_feed: Mapping[str, Any] | None
    ) -> list[Any]:
        """Send a request by digest, and resend it with the graph if the worker's cache misses."""
        try:
            response = _sandbox_worker(self._digest, None, output_names, input_feed)
            if response is None:
                response = _sandbox_worker(self._digest, self._graph, output_names, input_feed)
        except WorkerError as error:
            raise CheckpointError(
                f"The uploaded atlas failed, or took more than {SANDBOX_TIMEOUT_SECONDS} seconds "
                f"or {SANDBOX_MAX_MEMORY_MB} MB for one step."
            ) from error
        return response


class _ThrottledSession(onnxruntime.InferenceSession):  # type: ignore[misc]
    """An in-process session whose runs share one process-wide semaphore."""

    semaphore: AbstractContextManager[object] = nullcontext()
    # The arena retains the memory of the largest input, and is about 25% faster on a long list.
    uses_memory_arena = True

    def run(self, output_names: list[str] | None, input_feed: Mapping[str, Any]) -> Any:
        with self.semaphore:
            return super().run(output_names, input_feed)


def limit_concurrent_inference(max_concurrent_runs: int) -> None:
    """Bound inference memory: limit concurrent runs, and disable the arena of new sessions.

    Parameters
    ----------
    max_concurrent_runs
        The number of threads that may run an in-process session at once, across all sessions.
    """
    _ThrottledSession.semaphore = Semaphore(max_concurrent_runs)
    _ThrottledSession.uses_memory_arena = False


def create_session(graph: bytes | Path) -> onnxruntime.InferenceSession:
    """Create a thread-safe CPU session that uses one thread per run.

    Parameters
    ----------
    graph
        A serialized ONNX model, or its path.

    Returns
    -------
    InferenceSession or SandboxedSession
        A `SandboxedSession` if `graph` is an `UntrustedGraph`.
    """
    if isinstance(graph, UntrustedGraph):
        return SandboxedSession(graph)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # inputs are small, and users share the cores
    options.enable_cpu_mem_arena = _ThrottledSession.uses_memory_arena
    # An allocation plan saves about 5% of a run, but one is cached per input shape.
    options.enable_mem_pattern = _ThrottledSession.uses_memory_arena
    options.log_severity_level = _LOG_SEVERITY_ERROR
    return _ThrottledSession(graph, options, providers=["CPUExecutionProvider"])


def _handle_sandbox_request(
    digest: bytes,
    graph: bytes | None,
    output_names: list[str] | None,
    input_feed: Mapping[str, Any] | None,
) -> list[Any] | None:
    """Return the outputs, the input metadata if `input_feed` is None, or None on a cache miss."""
    if digest not in _sessions_by_digest:
        if graph is None:
            return None
        if len(_sessions_by_digest) == _MAX_CACHED_SESSIONS:
            oldest_digest = next(iter(_sessions_by_digest))
            del _sessions_by_digest[oldest_digest]
        _sessions_by_digest[digest] = create_session(graph)
    session = _sessions_by_digest[digest]
    if input_feed is None:
        return [SimpleNamespace(name=node.name, shape=node.shape) for node in session.get_inputs()]
    outputs: list[Any] = session.run(output_names, input_feed)
    output_bytes = sum(output.nbytes for output in outputs)
    if output_bytes > _MAX_OUTPUT_BYTES:
        raise ValueError(
            f"outputs must total at most {_MAX_OUTPUT_BYTES} bytes, got {output_bytes}"
        )
    if any(np.isnan(output).any() for output in outputs):
        raise ValueError(f"an output of graph {digest.hex()} contains NaN")
    return outputs


_sessions_by_digest: dict[bytes, Any] = {}  # used only in the worker process
_sandbox_worker = SubprocessWorker(
    _handle_sandbox_request,
    timeout_seconds=SANDBOX_TIMEOUT_SECONDS,
    max_memory_mb=SANDBOX_MAX_MEMORY_MB,
)
