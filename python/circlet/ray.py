"""Scores a Ray dataset with a model. It needs the extra `circlet[ray]`."""

from collections.abc import Mapping
from typing import Any

import numpy as np

try:
    import ray.data
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(f"{error}: pip install 'circlet[ray]'", name=error.name) from error

from circlet._model import Model, Recipe
from circlet._tensors import Array, TensorInfo

__all__ = ["score"]


def _has_batch_axis(tensor: TensorInfo) -> bool:
    return tensor.shape[:1] == (1,)


def _as_input(row: object, tensor: TensorInfo) -> Array:
    array = np.asarray(row)
    lacks_axis = _has_batch_axis(tensor) and array.ndim == len(tensor.shape) - 1
    return array[np.newaxis] if lacks_axis else array


def _as_column(rows: list[Array], tensor: TensorInfo) -> Array | list[Array]:
    if _has_batch_axis(tensor) and all(row.shape[:1] == (1,) for row in rows):
        rows = [row[0, ...] for row in rows]
    return np.stack(rows) if len({row.shape for row in rows}) == 1 else rows


class _Scorer:
    """One for each worker. Rows run one by one, each from the initial state, so that a result
    depends neither on how Ray cuts the batches nor on which ones it runs again."""

    def __init__(self, recipe: "ray.ObjectRef[Recipe]", columns: list[str]) -> None:
        self._model = ray.get(recipe).build()
        self._columns = columns

    def __call__(self, batch: dict[str, Array]) -> dict[str, Any]:
        model = self._model
        taken = [tensor.name for tensor in model.outputs if tensor.name in batch]
        if taken:
            raise ValueError(f"the outputs {taken} would replace columns of the dataset")
        missing = [column for column in self._columns if column not in batch]
        if missing:
            raise ValueError(f"the dataset lacks the columns {missing}: it has {list(batch)}")
        results = []
        for row in zip(*(batch[column] for column in self._columns), strict=True):
            model.reset()
            results.append(model(*map(_as_input, row, model.inputs)))
        scored: dict[str, Any] = {name: batch[name] for name in batch if name not in self._columns}
        for i, tensor in enumerate(model.outputs):
            scored[tensor.name] = _as_column([result[i] for result in results], tensor)
        return scored


def score(
    dataset: ray.data.Dataset,
    model: Model,
    *,
    columns: Mapping[str, str] | None = None,
    workers: int | None = None,
    batch_size: int = 256,
    **remote_options: Any,
) -> ray.data.Dataset:
    """A lazy dataset in which the model's outputs take the place of its inputs' columns.

    columns: the column for each input whose name differs from it.
    workers: how many; by default Ray adds them as they are needed. Each compiles the model once.
    remote_options: for `Dataset.map_batches`, such as `num_gpus`.
    """
    names = [tensor.name for tensor in model.inputs]
    columns = columns or {}
    if unknown := sorted(columns.keys() - names):
        raise ValueError(f"there are no inputs {unknown}: the model takes {names}")
    recipe = model._recipe()
    remote_options.setdefault("num_cpus", max(recipe.options.threads, 1))
    scorer: Any = _Scorer
    return dataset.map_batches(
        scorer,
        fn_constructor_args=(ray.put(recipe), [columns.get(name, name) for name in names]),
        compute=ray.data.ActorPoolStrategy(size=workers),
        batch_size=batch_size,
        batch_format="numpy",
        **remote_options,
    )
