"""Store rows of floating-point numbers as int8, with one scale per row."""

import numpy as np

from toponymy.types import FloatArray, IntArray

INT8_MAX = 127


def quantize_rows(matrix: FloatArray) -> tuple[IntArray, FloatArray]:
    """Scale each row so that its largest magnitude is `INT8_MAX`, and round it.

    Parameters
    ----------
    matrix
        A two-dimensional array.

    Returns
    -------
    values : IntArray
        The rounded rows, as int8.
    scales : FloatArray
        Each row's quantization step, as float32.
    """
    scales = np.abs(matrix).max(axis=1).astype(np.float32) / np.float32(INT8_MAX)
    values = np.rint(matrix / np.where(scales > 0, scales, 1)[:, None])
    return values.astype(np.int8), scales


def dequantize_rows(values: IntArray, scales: FloatArray) -> FloatArray:
    """Invert `quantize_rows`, up to rounding error.

    Parameters
    ----------
    values, scales
        A result of `quantize_rows`.

    Returns
    -------
    FloatArray
        The matrix, as float32.
    """
    return np.asarray(np.multiply(values, scales[:, None], dtype=np.float32))
