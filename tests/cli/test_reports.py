import model_file as m
from model_file import Node, Subgraph, Tensor


def test_bench_reports_times_memory_and_devices(cli):
    model = cli.model(m.difference())
    report = cli.json("bench", model, "--runs", 7, "--threads", 2)
    assert (report["runs"], report["threads"]) == (7, 2)
    assert 0 < report["min_ms"] <= report["median_ms"] <= report["p99_ms"]
    assert report["prepare_ms"] > 0
    assert 0 < report["start_rss_bytes"] <= report["peak_rss_bytes"]
    assert report["isa"] == cli.json("backends", "--backends", "cpu")[0]["device"]
    assert "median_ms" in cli.output("bench", model, "--runs", 1, *cli.inputs([[1] * 3], [[2] * 3]))


def test_bench_takes_shapes_and_back_ends(cli):
    options = ["--shape", "1000,64", "--backends", "ref", "--executor", "parallel", "--runs", 1]
    report = cli.json("bench", cli.model(m.dense_layers()), *options)
    assert report["arena_bytes"] >= 256_000
    assert list(report["devices"]) == ["ref"]


def test_inspect_describes_the_interface(cli):
    subgraph = m.identity([1, 4], "int8", quantization=(0.5, -3), shape_signature=[-1, 4])
    model = cli.model(subgraph, signatures=["serve"])
    report = cli.json("inspect", model)
    assert report["inputs"] == [
        {
            "name": "x",
            "tensor": 0,
            "type": "int8",
            "shape": [1, 4],
            "shape_signature": [-1, 4],
            "quantization": {"scales": [0.5], "zero_points": [-3], "quantized_dimension": 0},
        }
    ]
    assert report["signatures"][0]["outputs"][0]["name"] == "out0"
    assert "scale 0.5, zero point -3" in cli.output("inspect", model)


def test_inspect_lists_every_unsupported_operator(cli):
    codes = ["FlexDecodeJpeg", m.RELU, "Mine", 9999]
    nodes = [Node(code, [i], [i + 1]) for i, code in enumerate(codes)]
    model = cli.model(Subgraph([Tensor(f"t{i}", [2]) for i in range(5)], [0], [4], nodes))
    report = cli.json("inspect", model)
    assert report["operators"] == {"FlexDecodeJpeg": 1, "RELU": 1, "Mine": 1, "BUILTIN_9999": 1}
    assert [entry["node"] for entry in report["unsupported"]] == [0, 2, 3]
    assert "Unsupported operator: Mine in t3" in cli.output("inspect", model)


def test_inspect_describes_a_model_whose_shapes_do_not_fit(cli):
    subgraph = m.difference()
    subgraph.tensors[1].shape = [1, 2]
    assert "node 0 'a-b' (SUB)" in cli.json("inspect", cli.model(subgraph))["error"]


def test_the_plan_follows_the_placement(cli):
    model = cli.root / "examples/demo/model.tflite"
    command = ["inspect", model, "--plan", "--place", "CONV_2D=ref", "--place", "2=cpu"]
    (plan,) = cli.json(*command)["plans"]
    convolutions = [node for node in plan["nodes"] if node["operator"] == "CONV_2D"]
    assert [node["backend"] for node in convolutions] == ["ref", "cpu"]
    assert plan["arenas"][0]["bytes"] >= plan["arenas"][0]["most_alive_bytes"] > 0
    assert "host arena" in cli.output(*command)


def test_the_plan_says_why_a_back_end_declined(cli):
    tensors = [Tensor("x", [2], "int64"), Tensor("y", [2], "int64")]
    model = cli.model(Subgraph(tensors, [0], [1], [Node(m.NEG, [0], [1])]))
    assert "cpu declined: no kernel" in cli.output("inspect", model, "--plan")


def test_names_stay_text(cli):
    subgraph = m.unary(m.NEG)
    subgraph.tensors[0].name = b'"]; a &lt;\x1b[2J\xff\\'
    model = cli.model(subgraph)
    assert r'[label="\"]; a &amp;lt;\\x1b[2J\\xff\\"];' in cli.output("inspect", model, "--dot")
    assert r"\x1b[2J\xff" in cli.output("inspect", model)
    assert cli.json("inspect", model)["inputs"][0]["name"].endswith("\x1b[2J\ufffd\\")


def test_the_kernel_list_covers_all_the_models(cli, tmp_path):
    (tmp_path / "other.tflite").write_bytes(m.encode(m.unary(m.NEG), m.unary("Mine")))
    text = cli.output("inspect", "--kernels", cli.model(m.difference()), "other.tflite")
    assert text.splitlines()[1:] == ["CUSTOM", "NEG", "RELU", "SUB"]


def test_backends_are_listed_and_a_missing_one_is_an_error(cli):
    status = {entry["id"]: entry["status"] for entry in cli.json("backends")}
    assert status["cpu"] == status["ref"] == "ready"
    model = cli.model(m.unary(m.NEG))
    for command in (["backends"], ["bench", model], ["inspect", model]):
        assert "nowhere" in cli.error(*command, "--backends", "nowhere")
