"""Running part of a LiteRT model.

An interpreter gives inner tensors only with its fast kernels (XNNPACK) switched off. So the graph is cut in memory
instead: it starts at one tensor and ends at others, and whatever lies outside is dropped.
"""

import copy
import os
import struct
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from harken.core.arrays import Floats
from harken.core.errors import InputError
from harken.encoders.weights import require

_MARK = b"TFL3"
_MOST_BYTES = 1 << 30
_FLOAT_TYPES = {0: "<f4", 1: "<f2"}
_INT32 = 2


def named_file(argument: str, variable: str) -> Path | None:
    """The model that follows the encoder's name, or else that which the environment variable names."""
    if not (name := argument or os.environ.get(variable, "")):
        return None
    if not (path := Path(name).expanduser()).is_file():
        raise InputError(f"There is no model file {name}{'' if argument else f', which {variable} names'}.")
    return path.absolute()


class Graph:
    """A model's operators and tensors. Tensors go by their numbers."""

    def __init__(self, content: bytes) -> None:
        self._schema = require("ai_edge_litert.schema_py_generated", "models")
        self._model = self._schema.ModelT.InitFromPackedBuf(content, 0)
        self._main = self._model.subgraphs[0]

    @property
    def input(self) -> int:
        return int(self._main.inputs[0])

    def size(self, tensor: int) -> int:
        return int(np.prod(self._main.tensors[tensor].shape))

    def operators(self, kind: str) -> list[Any]:
        """In the order in which they run. Each has `inputs` and `outputs`."""
        code, codes = getattr(self._schema.BuiltinOperator, kind), self._model.operatorCodes
        numbers = {at for at, one in enumerate(codes) if max(one.builtinCode, one.deprecatedBuiltinCode) == code}
        return [operator for operator in self._main.operators if operator.opcodeIndex in numbers]

    def constant(self, number: int) -> Floats:
        sources = {int(one.outputs[0]): int(one.inputs[0]) for one in self.operators("DEQUANTIZE")}
        tensor = self._main.tensors[sources.get(number, number)]
        values = np.frombuffer(self._model.buffers[tensor.buffer].data, _FLOAT_TYPES[tensor.type])
        return values.reshape(tensor.shape).astype(np.float32)

    def cut(self, start: int, shape: Sequence[int], ends: Sequence[int]) -> "Network":
        """The part that leads from `start`, which is given that `shape`, to the `ends`."""
        model, main = copy.copy(self._model), copy.copy(self._main)
        model.subgraphs, model.buffers, main.tensors = [main], list(model.buffers), list(map(copy.copy, main.tensors))
        model.signatureDefs = model.metadata = model.metadataBuffer = None
        main.inputs, main.outputs, main.tensors[start].shape = [start], list(ends), list(shape)
        main.operators = list(map(copy.copy, main.operators))
        self._fix_shapes(model, main)
        self._prune(model, main)
        builder = require("flatbuffers", "models").Builder(1 << 20)
        builder.Finish(model.Pack(builder), file_identifier=_MARK)
        return Network(bytes(builder.Output()))

    def _fix_shapes(self, model: Any, main: Any) -> None:
        """Shapes that are worked out at run time, for the sake of batches, would split XNNPACK's work into pieces."""
        reshaped = {int(one.outputs[0]) for one in self.operators("RESHAPE")}
        for operator in (one for one in main.operators if one.outputs[0] in reshaped):
            shape = np.array(main.tensors[operator.outputs[0]].shape, "<i4")
            tensor, buffer = self._schema.TensorT(), self._schema.BufferT()
            tensor.shape, tensor.type, tensor.buffer, buffer.data = (
                [len(shape)],
                _INT32,
                len(model.buffers),
                shape.view("u1"),
            )
            operator.inputs = [operator.inputs[0], len(main.tensors)]
            main.tensors.append(tensor)
            model.buffers.append(buffer)
        for tensor in main.tensors:
            tensor.shapeSignature = None

    def _prune(self, model: Any, main: Any) -> None:
        needed, kept = set(main.outputs), []
        for operator in reversed(main.operators):
            if (needed - set(main.inputs)).intersection(operator.outputs):
                needed.update(operator.inputs)
                kept.append(operator)
        main.operators = kept[::-1]
        used = {tensor.buffer for number, tensor in enumerate(main.tensors) if number in needed}
        model.buffers = [one if at in used else self._schema.BufferT() for at, one in enumerate(model.buffers)]
        for tensor in (one for one in main.tensors if one.buffer not in used):
            tensor.buffer = 0


class Network:
    """Any number of threads may run it at once, each on one core."""

    def __init__(self, content: bytes) -> None:
        self._content = content
        self._idle = [self._interpreter()]
        self._input = self._idle[0].get_input_details()[0]
        self._outputs = self._idle[0].get_output_details()
        if not all(np.isfinite(values).all() for values in self.run([np.ones(self._input["shape"], np.float32)])):
            raise ValueError("Its weights are not numbers.")

    def run(self, inputs: Iterator[Floats] | Sequence[Floats]) -> list[Floats]:
        """For each end of the network, a row for each input. Larger batches are no faster on one core."""
        try:
            interpreter = self._idle.pop()
        except IndexError:
            interpreter = self._interpreter()
        rows: list[list[Any]] = [[] for _ in self._outputs]
        for values in inputs:
            interpreter.set_tensor(self._input["index"], values)
            interpreter.invoke()
            for own, output in zip(rows, self._outputs, strict=True):
                own.append(interpreter.get_tensor(output["index"]))
        self._idle.append(interpreter)
        return [_as_floats(own, output) for own, output in zip(rows, self._outputs, strict=True)]

    def _interpreter(self) -> Any:
        litert = require("ai_edge_litert.interpreter", "models")
        interpreter = litert.Interpreter(model_content=self._content, num_threads=1)
        interpreter.allocate_tensors()
        return interpreter


def _as_floats(rows: list[Any], output: dict[str, Any]) -> Floats:
    values = np.array(rows, np.float32).reshape(len(rows), int(np.prod(output["shape"])))
    scale, offset = output["quantization"]
    return (values - np.float32(offset)) * np.float32(scale) if scale else values


@contextmanager
def opened(path: Path, *, name: str, advice: str) -> Iterator[Graph]:
    """Within the block, whatever shows that the file is not the model `name` becomes a clear error."""
    try:
        with path.open("rb") as file:
            content = file.read(_MOST_BYTES) if file.read(8)[4:] == _MARK and not file.seek(0) else b""
    except OSError as error:
        raise InputError(f"The model {path} cannot be read: {error.strerror}.") from error
    if not content:
        raise InputError(f"{path} is not a LiteRT (.tflite) model. {advice}")
    try:
        yield Graph(content)
    except InputError:
        raise
    except (ValueError, LookupError, TypeError, AttributeError, RuntimeError, MemoryError, struct.error) as error:
        raise InputError(f"{path} is damaged, or is a model other than {name}. {advice}") from error


def expect(is_so: bool) -> None:
    """For use within `opened`."""
    if not is_so:
        raise ValueError("The graph is not as expected.")
