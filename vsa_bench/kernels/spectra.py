"""Rows in the orthonormal real Fourier basis.

A row is the real parts of frequencies 1 to ``(dim - 1) // 2``, their imaginary parts, the constant term and, at an
even ``dim``, the alternating term.
"""

import numpy as np

from vsa_bench.kernels.batches import in_blocks, paired_result, paired_row
from vsa_bench.kernels.jit import kernel
from vsa_bench.kernels.threads import over_rows

f32 = np.float32


@kernel
def _split(pairs: np.ndarray, out: np.ndarray) -> None:
    dim = out.shape[1]
    half = (dim - 1) // 2
    for row in range(len(out)):
        source, real, imaginary = pairs[row, 2:], out[row], out[row, half:]
        for i in range(half):
            real[i], imaginary[i] = source[2 * i] * f32(np.sqrt(2)), source[2 * i + 1] * f32(np.sqrt(2))
        real[dim - 1] = pairs[row, pairs.shape[1] - 2]  # at an odd dim, the next line overwrites this
        real[2 * half] = pairs[row, 0]


@kernel
def _interleave(rows: np.ndarray, pairs: np.ndarray) -> None:
    dim = rows.shape[1]
    half = (dim - 1) // 2
    for row in range(len(rows)):
        target, real, imaginary = pairs[row, 2:], rows[row], rows[row, half:]
        for i in range(half):
            target[2 * i], target[2 * i + 1] = real[i] * f32(np.sqrt(0.5)), imaginary[i] * f32(np.sqrt(0.5))
        pairs[row, 0], pairs[row, 1] = real[2 * half], 0
        if dim % 2 == 0:
            pairs[row, dim], pairs[row, dim + 1] = real[dim - 1], 0


def from_complex(spectrum: np.ndarray, dim: int) -> np.ndarray:
    """From the complex64 rows of ``np.fft.rfft(..., norm="ortho")``."""
    out = np.empty((len(spectrum), dim), f32)
    _split(spectrum.view(f32), out)
    return out


def to_complex(rows: np.ndarray) -> np.ndarray:
    spectrum = np.empty((len(rows), rows.shape[1] // 2 + 1), np.complex64)
    _interleave(rows, spectrum.view(f32))
    return spectrum


def _transform(components: np.ndarray, out: np.ndarray) -> None:
    _split(np.fft.rfft(components, norm="ortho").view(f32), out)


def _restore(rows: np.ndarray, out: np.ndarray) -> None:
    np.fft.irfft(to_complex(rows), rows.shape[1], norm="ortho", out=out)


def transform(components: np.ndarray) -> np.ndarray:
    """From float32 components to this basis."""
    return in_blocks(_transform, np.empty_like(components), components)


def restore(rows: np.ndarray) -> np.ndarray:
    return in_blocks(_restore, np.empty_like(rows), rows)


@kernel
def _multiply(left: np.ndarray, right: np.ndarray, turn: float, out: np.ndarray, start: int, stop: int) -> None:
    dim = out.shape[1]
    half = (dim - 1) // 2
    gain, turned = f32(np.sqrt(dim / 2)), f32(turn * np.sqrt(dim / 2))
    for row in range(start, stop):
        a, b, real = paired_row(left, row), paired_row(right, row), out[row]
        a_imaginary, b_imaginary, imaginary = a[half:], b[half:], real[half:]
        for i in range(half):
            real[i] = a[i] * gain * b[i] - a_imaginary[i] * turned * b_imaginary[i]
        for i in range(half):
            imaginary[i] = a[i] * gain * b_imaginary[i] + a_imaginary[i] * turned * b[i]
        for i in range(2 * half, dim):
            real[i] = a[i] * b[i] * f32(np.sqrt(dim))


def multiply(left: np.ndarray, right: np.ndarray, conjugate_left: bool = False) -> np.ndarray:
    """Circular convolution or, with the left side conjugated, correlation."""
    out = paired_result(left, right, left.shape[1], f32)
    over_rows(_multiply, len(out), out.size * 0.25, left, right, -1.0 if conjugate_left else 1.0, out)
    return out
