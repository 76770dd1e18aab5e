import circlet
import model_file as files
import numpy as np
import pytest
import small_models
from model_file import NEG, RELU, Node, Subgraph, Tensor, encode

DIFFERENCE = encode(files.difference(), signatures=["main"])  # out0 = relu(in0 - in1)
ONES = np.ones((1, 3), np.float32)


def test_outputs_go_into_the_callers_arrays_even_one_that_is_an_input():
    model = circlet.load(DIFFERENCE)
    a, y = np.float32([[5, 1, 7]]), np.zeros((1, 3), np.float32)
    assert model.run({"in0": a, 1: [[1, 1, 1]]}, {"out0": y})[0] is y
    assert y.tolist() == [[4, 0, 6]]
    model.run({0: a, 1: y}, {0: a})
    assert a.tolist() == [[1, 1, 1]]


def test_an_output_array_that_does_not_fit_is_refused():
    model = circlet.load(DIFFERENCE)
    frozen = np.frombuffer(bytes(12), np.float32).reshape(1, 3)
    for array in (frozen, np.zeros((1, 3)), np.zeros((1, 6), np.float32)[:, ::2]):
        with pytest.raises(ValueError, match="writable, row-major array of float32"):
            model.run({0: ONES, 1: ONES}, {0: array})
    with pytest.raises(ValueError, match=r"shape \[1, 3\], but its array has \[3, 1\]"):
        model.run({0: ONES, 1: ONES}, {0: np.zeros((3, 1), np.float32)})
    positions = circlet.load(small_models.true_positions())
    with pytest.raises(ValueError, match=r"shape \[1, 1\], but its array has \[3, 1\]"):
        positions.run({0: np.array([False, True, False])}, {0: np.zeros((3, 1), np.int64)})


def test_tied_state_is_carried_between_calls_shared_and_reset():
    model = circlet.load(DIFFERENCE)
    first = model.tie({"out0": "in0"})
    second = model.clone().tie({0: 0}, first.state)
    assert [tensor.name for tensor in first.inputs] == ["in1"]
    assert first(-ONES) == ()
    second(in1=-2 * ONES)
    assert first.state["in0"].tolist() == [[3, 3, 3]]
    first.reset()
    assert not second.state["in0"].any()
    with pytest.raises(ValueError, match="there is no input 'cache'"):
        model.tie({"out0": "cache"})


def test_an_inner_tensor_is_read_only_if_it_was_kept():
    tensors = [Tensor(name, [2]) for name in ("x", "negated", "y")]
    content = encode(Subgraph(tensors, [0], [2], [Node(NEG, [0], [1]), Node(RELU, [1], [2])]))
    model = circlet.load(content, keep_tensors=["negated"])
    model([1.0, -2.0])
    assert model.tensor("negated").tolist() == model.tensor(1).tolist() == [-1, 2]
    with pytest.raises(ValueError, match="was not kept"):
        circlet.load(content).tensor("negated")
