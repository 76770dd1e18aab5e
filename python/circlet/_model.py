"""`load`, and the callable that it returns."""

import operator
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, TypeVar

from numpy.typing import ArrayLike

from circlet import _native
from circlet._custom_op import CustomOp
from circlet._options import Options, tensor_index
from circlet._outputs import Outputs, outputs_named
from circlet._session import Program, Session
from circlet._source import ModelFile, Source
from circlet._stateful import Stateful
from circlet._tensors import Array, TensorInfo, fit, position_of

_T = TypeVar("_T")


@dataclass(frozen=True)
class Recipe:
    """All that it takes to make a model again. Unlike a Model, it unpickles without compiling."""

    content: bytes
    options: Options
    signature: str | None
    shapes: dict[int, list[list[int]]]

    def build(self) -> "Model":
        program = Program(ModelFile(self.content), self.options)
        return Model(Session(program, self.shapes), self.signature)


def _find_signature(
    model: _native.Model, key: str | None
) -> tuple[int, dict[str, int], dict[str, int]]:
    """The subgraph, and the signature's names for its inputs and outputs."""
    signatures = model.signatures()
    if key is None:
        return next((found for found in signatures.values() if found[0] == 0), (0, {}, {}))
    if key not in signatures:
        raise ValueError(f"there is no signature '{key}': the model has {list(signatures)}")
    return signatures[key]


def _renamed(tensors: list[TensorInfo], aliases: dict[str, int]) -> tuple[TensorInfo, ...]:
    """A tensor that is listed twice takes its names in turn."""
    names: dict[int, list[str]] = {}
    for name, index in aliases.items():
        names.setdefault(index, []).append(name)
    return tuple(
        replace(tensor, name=names[tensor.index].pop(0)) if names.get(tensor.index) else tensor
        for tensor in tensors
    )


class Model:
    """A compiled model with a session of its own. `load` makes one.

    `inputs` and `outputs` are in the order of a call, under the signature's names if there are any.
    Threads that share a Model take turns; for them to run at once, give each a `clone()`.
    """

    inputs: tuple[TensorInfo, ...]
    outputs: tuple[TensorInfo, ...]

    def __init__(self, session: Session, signature: str | None) -> None:
        native = session.program.file.native
        self._session = session
        self._signature = signature
        self._subgraph, input_names, output_names = _find_signature(native, signature)
        inputs, outputs = (
            [TensorInfo(*native.tensor(self._subgraph, index)) for index in indices]
            for indices in native.subgraphs()[self._subgraph][1:]
        )
        self.inputs = _renamed(inputs, input_names)
        self.outputs = _renamed(outputs, output_names)
        self._positions = {
            tensor.name: i for named in (inputs, self.inputs) for i, tensor in enumerate(named)
        }
        self._make_outputs = outputs_named(tuple(tensor.name for tensor in self.outputs))

    def __call__(self, /, *inputs: ArrayLike, **named: ArrayLike) -> Outputs:
        """Runs the model. The outputs are new arrays.

        The inputs may differ from the declared shapes in the sizes that the model leaves open, and
        in a batch that all outputs follow. Anything else takes `resize`.
        """
        if named:
            inputs = self._arrange(inputs, named)
        session = self._session
        with session.lock:
            outputs = session.native().run(self._subgraph, inputs)
            if outputs is None:
                fitted = tuple(map(fit, self._arrange(inputs, {}), self.inputs))
                outputs = session.native().run(self._subgraph, fitted)
                assert outputs is not None
        return self._make_outputs(outputs)

    def run(
        self,
        inputs: Mapping[str | int, ArrayLike],
        outputs: Mapping[str | int, Array] | None = None,
    ) -> Outputs:
        """A call that writes into your arrays. Both mappings are by name or by position.

        An array in `outputs` must be writable, row-major, and of its output's type and shape. If it
        is an input too, it is updated in place.
        """
        given = {position_of(key, self.inputs, "input"): value for key, value in inputs.items()}
        if not len(inputs) == len(given) == len(self.inputs):
            raise TypeError(f"the model takes {self._names()}, but {list(inputs)} were given")
        arrays = tuple(given[position] for position in range(len(given)))
        targets: list[Array | None] = [None] * len(self.outputs)
        for key, array in (outputs or {}).items():
            targets[position_of(key, self.outputs, "output")] = array
        with self._session.lock:
            run = self._session.native().run_into
            results = run(self._subgraph, arrays, tuple(targets))
            if results is None:
                results = run(self._subgraph, tuple(map(fit, arrays, self.inputs)), tuple(targets))
                assert results is not None
        return self._make_outputs(results)

    def tie(
        self, ties: Mapping[str | int, str | int], state: Mapping[str, Array] | None = None
    ) -> Stateful:
        """A callable that leaves each output in `ties` in the array of its input, with no copy.

        The arrays are zero at first, unless `state` has them under the input's name. Pass another
        callable's `state` to share a cache between two signatures.
        """
        return Stateful(self, ties, state or {})

    def tensor(self, key: str | int) -> Array:
        """A copy of a tensor that `load` was told to keep, as the last call left it."""
        index = tensor_index(self._session.program.file.native, key)
        with self._session.lock:
            return self._session.native().read(0, index)

    def resize(self, /, *shapes: Sequence[int], **named: Sequence[int]) -> None:
        """Makes these the inputs' shapes, in place of the fixed sizes that the model declares."""
        sizes = [list(map(operator.index, shape)) for shape in self._arrange(shapes, named)]
        self._session.resize(self._subgraph, sizes)

    def _arrange(self, inputs: tuple[_T, ...], named: dict[str, _T]) -> tuple[_T, ...]:
        values = dict(enumerate(inputs))
        for name, value in named.items():
            position = self._positions.get(name)
            if position is None:
                raise TypeError(f"there is no input '{name}': the model takes {self._names()}")
            if position in values:
                raise TypeError(f"input '{name}' was given twice")
            values[position] = value
        if len(values) != len(self.inputs):
            raise TypeError(f"the model takes {self._names()}, but {len(values)} were given")
        return tuple(map(values.__getitem__, range(len(values))))

    def _names(self) -> list[str]:
        return [tensor.name for tensor in self.inputs]

    @property
    def signatures(self) -> tuple[str, ...]:
        return tuple(self._session.program.file.native.signatures())

    @property
    def metadata(self) -> dict[str, bytes]:
        """The file's metadata entries, such as "TFLITE_METADATA"."""
        return self._session.program.file.native.metadata()

    @property
    def labels(self) -> list[str]:
        """Those of the first output that has any."""
        return next(filter(None, map(self.labels_of, range(len(self.outputs)))), [])

    def labels_of(self, output: int | str) -> list[str]:
        """The names of an output's classes, from the model's TFLite metadata. It may have none."""
        names = [tensor.name for tensor in self.outputs]
        if output not in names and output not in range(len(names)):
            raise ValueError(f"there is no output {output!r}: the model has {names}")
        position = names.index(output) if isinstance(output, str) else output
        return self._session.program.file.native.labels(position) if self._subgraph == 0 else []

    def signature(self, key: str) -> "Model":
        """Another way into the same session: it shares this one's variables."""
        return Model(self._session, key)

    def clone(self) -> "Model":
        """A new session, in the initial state, that shares this one's weights."""
        return Model(Session(self._session.program, self._session.shapes), self._signature)

    def reset(self) -> None:
        """Returns all state to how it was before the first call."""
        self._session.reset()

    def _recipe(self) -> Recipe:
        program = self._session.program
        return Recipe(
            program.file.content(), program.options, self._signature, self._session.shapes
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return Recipe.build, (self._recipe(),)

    def __repr__(self) -> str:
        inputs, outputs = (
            ", ".join(f"{each.name}: {each.dtype}{list(each.shape_signature)}" for each in tensors)
            for tensors in (self.inputs, self.outputs)
        )
        return f"<circlet.Model ({inputs}) -> ({outputs})>"


def load(
    source: Source,
    *,
    threads: int = 1,
    backends: str | Sequence[str] = (),
    placement: Mapping[str | int, str] | None = None,
    backend_options: Mapping[str, object] | None = None,
    executor: Literal["linear", "parallel"] = "linear",
    custom_ops: Mapping[str, CustomOp | Callable[..., object]] | None = None,
    memory_limit: float | None = None,
    timeout: float | None = None,
    keep_tensors: Sequence[str | int] = (),
    precision: Literal["exact", "fast"] = "exact",
    cache_dir: str | os.PathLike[str] | None = None,
    map_file: bool = False,
) -> Model:
    """Compiles a TFLite model, Circle model or nnpackage, from its path or its bytes.

    threads: for each call, the caller's included; 0 is every core.
    backends: in order of preference. `cpu` and then `ref` take what they decline.
    placement: a back end for an operator ("CONV_2D") or a node (12).
    backend_options: keyed "<back end>.<name>".
    custom_ops: by the operator's custom code. A plain function stands for CustomOp(function).
    memory_limit: in bytes, for the weights and one session together.
    timeout: in seconds, for each call. Compiling gets as long, or a second if that is more.
    keep_tensors: inner tensors of the main subgraph, by name or index, for `Model.tensor`.
    precision: "fast" lets float layers compute with 16 bits.
    cache_dir: a folder that keeps packed weights for the next start.
    map_file: uses the file without copying it. It must then not change while the model lives.
    """
    options = Options(
        backends=tuple(backends.split(",") if isinstance(backends, str) else backends),
        placement={str(key): backend for key, backend in (placement or {}).items()},
        backend_options={key: str(value) for key, value in (backend_options or {}).items()},
        threads=threads,
        executor=executor,
        custom_ops={
            code: op if isinstance(op, CustomOp) else CustomOp(op)
            for code, op in (custom_ops or {}).items()
        },
        memory_limit=memory_limit,
        timeout=timeout,
        keep_tensors=(keep_tensors,) if isinstance(keep_tensors, str) else tuple(keep_tensors),
        precision=precision,
        cache_dir=os.fsencode(cache_dir or ""),
    )
    return Model(Session(Program(ModelFile(source, map_file), options), {}), None)
