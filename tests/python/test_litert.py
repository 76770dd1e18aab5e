"""Runs the same calls on LiteRT's interpreter and on ours, and compares all that they return."""

import model_file as files
import numpy as np
import pytest
import small_models
from ai_edge_litert import interpreter as real
from circlet import litert
from model_file import NEG, RELU, encode, identity, unary

pytestmark = pytest.mark.filterwarnings("ignore:.*experimental_preserve_all_tensors")

X = np.float32([[5, -1, 7]])
DIFFERENCE = encode(files.difference(), signatures=["main"])


def plain(value):
    """A form that compares by type and value. The order of a dict's keys counts."""
    if isinstance(value, np.ndarray):
        return ("array", value.dtype, value.shape, value.tolist())
    if isinstance(value, dict):
        return [(key, plain(item)) for key, item in value.items()]
    if isinstance(value, list | tuple):
        return type(value)(map(plain, value))
    return (type(value), value)


def outcomes(module, content, script, **options):
    scope = {"it": module.Interpreter(model_content=content, **options), "np": np, "X": X}
    scope |= {"module": module, "held": [], "content": content}
    for line in script.strip().splitlines():
        try:
            yield line, plain(eval(line, scope))
        except (ValueError, RuntimeError) as error:
            yield line, type(error)


def assert_same(content, script, **options):
    ours, theirs = (list(outcomes(each, content, script, **options)) for each in (litert, real))
    assert ours == theirs


SCRIPTS = {
    "construction": (DIFFERENCE, """
module.Interpreter()
module.Interpreter("absent.tflite")
module.Interpreter("absent.tflite", content)
module.Interpreter(model_content=b"not a model at all")
module.Interpreter(model_content=content, num_threads=0)
module.Interpreter(model_content=content, num_threads=1.5)
module.Interpreter(model_content=content, experimental_op_resolver_type=2)
[(each.name, each.value) for each in module.OpResolverType]
"""),
    "before allocation": (DIFFERENCE, """
it.get_tensor_details(), it.get_input_details(), it.get_output_details(), it._get_ops_details()
it.num_subgraphs()
it.get_tensor_details(1)
it.invoke()
it.set_tensor(0, X)
it.get_tensor(0)
it.get_tensor(3)
it.tensor(0)()
it.reset_all_variables()
"""),
    "setting": (DIFFERENCE, """
it.allocate_tensors()
it.set_tensor(0, X.astype("f8"))
it.set_tensor(0, X.tolist())
it.set_tensor(0, X[0])
it.set_tensor(0, X.T)
it.set_tensor(2, X)
it.set_tensor(9, X)
it.set_tensor(-1, X)
it.get_tensor(9)
it.get_tensor(0, 1)
it.set_tensor(np.int32(0), X), it.set_tensor(1, X[:, ::-1]), it.allocate_tensors(), it.invoke()
it.get_tensor(2)
it.get_tensor(3).fill(9), it.get_tensor(3), it.get_tensor(1)
"""),
    "views": (DIFFERENCE, """
it.allocate_tensors(), it.tensor(0)().fill(3), it.tensor(1)().fill(1), it.invoke()
it.tensor(3)().copy()
held.append(it.tensor(0)()[0, 1:])
it.invoke()
it.allocate_tensors()
it.resize_tensor_input(0, [2, 3])
it.set_tensor(0, X), held[0].copy()
held.clear(), it.invoke(), it.get_tensor(3)
"""),
    "resizing": (DIFFERENCE, """
it.allocate_tensors(), it.resize_tensor_input(0, [1, 3], True), it.invoke()
it.resize_tensor_input(0, [2, 3], strict=True)
it.resize_tensor_input(0, [3], strict=True)
it.resize_tensor_input(9, [2, 3])
it.resize_tensor_input(0, [[2, 3]])
it.resize_tensor_input(0, [-1, 3])
it.resize_tensor_input(0, [2, 4]), it.get_input_details()
it.invoke()
it.allocate_tensors()
it.resize_tensor_input(1, [2, 4]), it.allocate_tensors(), it.get_output_details()
it.tensor(0)().fill(2), it.tensor(1)().fill(1), it.invoke(), it.get_tensor(3)
"""),
    "resizing an output too": (DIFFERENCE, """
it.resize_tensor_input(0, [2, 3]), it.resize_tensor_input(3, [7, 3]), it.get_output_details()
it.allocate_tensors(), it.get_output_details()
it.tensor(0)().fill(2), it.set_tensor(1, X), it.invoke(), it.get_tensor(3)
it.resize_tensor_input(3, [5, 3]), it.invoke()
it.allocate_tensors(), it.get_output_details()
"""),
    "private names": (DIFFERENCE, """
it._get_tensor_details(2, 0), it._get_op_details(1), it.get_signature_runner()._subgraph_index
it._get_tensor_details(9, 0)
it._get_op_details(2)
module.InterpreterWithCustomOps([], model_content=content).get_input_details()
"""),
    "strict": (encode(identity([1, 3], shape_signature=[-1, 3])), """
it.resize_tensor_input(0, [1, 4], strict=True)
it.resize_tensor_input(0, [4, 3], strict=True), it.allocate_tensors(), it.get_input_details()
"""),
    "signatures": (encode(unary(NEG), unary(RELU), signatures=["neg", "relu"]), """
it.get_signature_list(), it._get_full_signature_list()
it.get_signature_runner()
it.get_signature_runner("absent")
it.get_signature_runner("relu")()
it.get_signature_runner("relu")(x=X)
it.get_signature_runner("relu")(in0=X.astype("f8"))
it.get_signature_runner("relu")(in0=X), it.get_signature_runner("neg")(in0=X.T)
it.get_signature_runner("relu").get_input_details()
it.get_signature_runner("relu").get_output_details()
it.get_tensor(1), it.get_tensor(1, 1), it.get_input_details()
"""),
    "variables": (small_models.running_sum(), """
it.allocate_tensors(), it.tensor(0)().fill(2), it.invoke(), it.invoke(), it.get_tensor(5)
it.get_tensor(4), it.allocate_tensors(), it.invoke(), it.get_tensor(5)
it.reset_all_variables(), it.get_tensor(4), it.invoke(), it.get_tensor(5)
it.set_tensor(4, X[:, :1]), it.invoke(), it.get_tensor(5)
it.tensor(4)().fill(20), it.invoke(), it.get_tensor(5), it.get_tensor(1)
"""),
    "resources": (encode(*files.accumulator(10)), """
it.allocate_tensors(), it.tensor(0)().fill(1), it.invoke(), it.get_tensor(3)
it.reset_all_variables(), it.invoke(), it.get_tensor(3), it.get_tensor_details()[1]["dtype"]
"""),
    "sized by data": (small_models.true_positions(), """
it.allocate_tensors(), it.set_tensor(0, X[0] > 0), it.invoke()
it.get_tensor(1), it.get_output_details()
"""),
    "strings": (encode(identity([2], "string")), """
it.allocate_tensors(), it.get_input_details()
it.set_tensor(0, np.array(["a", "é"])), it.invoke(), it.get_tensor(0)
it.set_tensor(0, np.array([b"", b"bc"], object)), it.invoke(), it.get_tensor(0)
it.set_tensor(0, X[0, :2])
"""),
    "unknown operator": (encode(unary("Unheard")), """
it.get_input_details()
it.allocate_tensors()
"""),
}  # fmt: skip


@pytest.mark.parametrize("name", SCRIPTS)
def test_behaves_as_litert(name):
    assert_same(*SCRIPTS[name])


def test_preserves_every_tensor():
    script = """
it.resize_tensor_input(0, [2, 3]), it.allocate_tensors(), it.get_tensor_details()
it.tensor(0)().fill(1), it.set_tensor(1, X), it.invoke(), [it.get_tensor(i) for i in range(4)]
"""
    assert_same(DIFFERENCE, script, experimental_preserve_all_tensors=True)


@pytest.mark.parametrize(
    ("content", "script"),
    [
        (DIFFERENCE, """
it.allocate_tensors(), it.set_tensor(0, X), it.set_tensor(1, X * 2), it.invoke(), it.get_tensor(2)
it.get_tensor(3), it.set_tensor(1, X * 3), it.invoke(), it.tensor(2)().copy()
"""),
        (encode(*files.accumulator(10)), """
it.allocate_tensors(), it.tensor(0)().fill(1), it.invoke(), it.get_tensor(2), it.get_tensor(3)
it.tensor(0)().fill(1), it.invoke(), it.get_tensor(2), it.get_tensor(3)
"""),
    ],
    ids=["stateless", "stateful"],
)  # fmt: skip
def test_an_inner_tensor_is_readable_without_delegates(content, script):
    ours, theirs = (
        list(outcomes(each, content, script, experimental_op_resolver_type=each.OpResolverType(3)))
        for each in (litert, real)
    )
    assert ours == theirs
    assert all(not isinstance(result, type) for _, result in ours)


def test_an_inner_tensor_is_never_computed_from_newer_inputs():
    it = litert.Interpreter(None, DIFFERENCE, None, 1, litert.OpResolverType(3))
    it.allocate_tensors()
    it.invoke()
    it.set_tensor(0, X)
    with pytest.raises(ValueError, match="right after invoke"):
        it.get_tensor(2)


def test_preserved_tensors_of_a_real_model_are_the_same_on_cpu_and_ref(demo):
    picture = np.random.default_rng(0).integers(-128, 128, (1, 28, 28, 1), np.int8)
    results = []
    for resolver in (litert.OpResolverType.AUTO, litert.OpResolverType.BUILTIN_REF):
        it = litert.Interpreter(demo, None, None, 2, resolver, True)
        it.allocate_tensors()
        it.set_tensor(0, picture)
        it.invoke()
        results.append([plain(it.get_tensor(each["index"])) for each in it.get_tensor_details()])
    assert results[0] == results[1]


def test_describes_real_models_as_litert(shared_models):
    paths = sorted(shared_models.glob("ml*/*.tflite")) + sorted(shared_models.glob("d*/*.tflite"))
    assert paths
    for path in paths:
        assert_same(path.read_bytes(), "it.get_tensor_details()\nit.get_signature_list()")


def test_a_view_outlives_a_resize_and_its_interpreter():
    it = litert.Interpreter(model_content=DIFFERENCE)
    runner = it.get_signature_runner()
    runner(in0=X, in1=X)
    view = it.tensor(0)()
    runner(in0=np.ones((99, 3), np.float32), in1=X)
    del it, runner
    assert view.tolist() == X.tolist()


def test_a_delegate_is_refused_with_the_reason():
    with pytest.raises(ValueError, match=r"libedgetpu.so.1\ncirclet does not load"):
        litert.load_delegate("libedgetpu.so.1")
