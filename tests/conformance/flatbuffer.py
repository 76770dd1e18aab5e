"""Writes .tflite files with the classes that TensorFlow generates from its schema."""

import importlib.util
from pathlib import Path

import flatbuffers
from flatbuffers import flexbuffers


def _load_schema():
    # By its path: importing it by name would load all of TensorFlow into the test's process.
    package = Path(importlib.util.find_spec("tensorflow").origin).parent
    path = package / "lite/python/schema_py_generated.py"
    spec = importlib.util.spec_from_file_location("schema", path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


schema = _load_schema()

# Option tables that are not simply named after their operator.
_TABLES = {
    "Pool2D": "AVERAGE_POOL_2D MAX_POOL_2D L2_POOL_2D",
    "Reducer": "MEAN SUM REDUCE_PROD REDUCE_MAX REDUCE_MIN REDUCE_ANY REDUCE_ALL",
    "Random": "RANDOM_UNIFORM RANDOM_STANDARD_NORMAL MULTINOMIAL",
    "Conv3D": "CONV_3D_TRANSPOSE",
    "L2Norm": "L2_NORMALIZATION",
    "SequenceRNN": "UNIDIRECTIONAL_SEQUENCE_RNN",
    "BatchMatMul": "BATCH_MATMUL",
}
_TABLE_OF = {op: table for table, ops in _TABLES.items() for op in ops.split()}


def _member(names, wanted):
    """The one of `names` that is `wanted` but for case and underscores."""
    (name,) = [n for n in names if n.lower() == wanted.replace("_", "").lower()]
    return name


def record(table, **fields):
    """An object of a schema table, with fields given by the schema's names."""
    result = getattr(schema, table + "T")()
    for name, value in fields.items():
        setattr(result, _member(vars(result), name), value)
    return result


def tensor_type(dtype):
    return getattr(schema.TensorType, dtype.upper())


def operator_code(op):
    code = getattr(schema.BuiltinOperator, op, schema.BuiltinOperator.CUSTOM)
    return record(
        "OperatorCode",
        builtin_code=code,
        deprecated_builtin_code=min(code, 127),
        custom_code=op if code == schema.BuiltinOperator.CUSTOM else None,
        version=2 if op == "BROADCAST_TO" else 1,
    )


def option_fields(op, options):
    """The fields of an Operator that hold `options`."""
    if not options:
        return {}
    if not hasattr(schema.BuiltinOperator, op):
        return {"custom_options": list(flexbuffers.Dumps(options))}
    unions = {**vars(schema.BuiltinOptions), **vars(schema.BuiltinOptions2)}
    table = _member(unions, _TABLE_OF.get(op, op) + "Options")
    field = "builtin_options" if hasattr(schema.BuiltinOptions, table) else "builtin_options_2"
    return {field: record(table, **options), field + "_type": unions[table]}


def tensor_bytes(array):
    if array.dtype.kind != "S":
        return array.tobytes()
    texts = array.ravel().tolist()
    words = [len(texts), 4 * (len(texts) + 2)]
    for text in texts:
        words.append(words[-1] + len(text))
    return b"".join([word.to_bytes(4, "little") for word in words] + texts)


def serialize(model):
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), file_identifier=b"TFL3")
    return bytes(builder.Output())
