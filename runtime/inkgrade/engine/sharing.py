"""Lends one ONNX graph's weights to another, so that a bundle stores them once.

Protocol buffers merge when their bytes are joined, so this needs neither the onnx package nor a copy
of each tensor.
"""

from __future__ import annotations

from collections.abc import Iterator

_GRAPH, _INITIALIZER = 7, 5  # field numbers in ModelProto and GraphProto
_VARINT, _SIZED = 0, 2


def with_weights_of(lender: bytes, borrower: bytes) -> bytes:
    """The model `borrower` with the initializers of the model `lender`. Raises ValueError for other bytes."""
    weights = [
        whole for graph, _ in _fields(memoryview(lender), _GRAPH) for _, whole in _fields(graph, _INITIALIZER)
    ]
    header = bytes([_GRAPH << 3 | _SIZED]) + _to_varint(sum(map(len, weights)))
    return b"".join([borrower, header, *weights])


def _fields(message: memoryview, number: int) -> Iterator[tuple[memoryview, memoryview]]:
    """Each field with this number: its content, and the same with its header."""
    end = 0
    while (start := end) < len(message):
        tag, end = _read_varint(message, start)
        value, end = _read_varint(message, end)
        if tag & 7 == _VARINT:
            continue
        if tag & 7 != _SIZED or end + value > len(message):
            raise ValueError("it is not an ONNX model")
        end += value
        if tag >> 3 == number:
            yield message[end - value : end], message[start:end]


def _read_varint(message: memoryview, start: int) -> tuple[int, int]:
    value = 0
    for place, byte in enumerate(message[start : start + 10]):
        value |= (byte & 0x7F) << 7 * place
        if byte < 0x80:
            return value, start + place + 1
    raise ValueError("it is not an ONNX model")


def _to_varint(value: int) -> bytes:
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + _to_varint(value >> 7)
