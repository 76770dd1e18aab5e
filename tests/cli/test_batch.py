import json
import os
import pty
import subprocess
from pathlib import Path

import model_file as m
import numpy as np
from conftest import COMMAND


def folder(name, files):
    for file, values in files.items():
        path = Path(name, file)
        path.parent.mkdir(parents=True, exist_ok=True)
        np.save(path, np.float32(values))
    return ["--input", name]


def lines(text):
    return [json.loads(line) for line in text.splitlines()]


def values(text):
    return [line["outputs"][0]["values"] for line in lines(text) if "error" not in line]


def test_each_file_gives_a_line_and_starts_from_the_first_state(cli):
    files = {"b.npy": [3, 4], 'a"\n.npy': [1, 2], "sub/c.npy": [5, 6], ".hidden.npy": [0, 0]}
    text = cli.output("run", cli.model(*m.accumulator(10)), *folder("in", files))
    assert [line["input"] for line in lines(text)] == ['in/a"\n.npy', "in/b.npy", "in/sub/c.npy"]
    assert values(text) == [[11, 12], [13, 14], [15, 16]]


def test_a_bad_file_is_reported_and_the_rest_go_on(cli):
    inputs = folder("in", {"a.npy": [1, 2], "z.npy": [3, 4]})
    Path("in/cut.png").write_bytes(b"\x89PNG")
    Path("in/dangling").symlink_to("nowhere")
    os.mkfifo("in/pipe")
    done = cli.start("run", cli.model(m.unary(m.NEG)), *inputs)
    assert (done.returncode, values(done.stdout)) == (1, [[-1, -2], [-3, -4]])
    failed = [line["input"] for line in lines(done.stdout) if "error" in line]
    assert failed == ["in/cut.png", "in/dangling", "in/pipe"]
    assert all(name in done.stderr for name in failed)
    assert done.stderr.endswith("3 of 5 files failed\n")


def test_folders_go_together_by_name_and_a_file_serves_all(cli):
    model = cli.model(m.difference())
    first = folder("a", {"1.npy": [[5, 5, 5]], "2.npy": [[7, 7, 7]]})
    assert values(cli.output("run", model, *first, *cli.inputs([[1, 2, 3]]))) == [
        [4, 3, 2],
        [6, 5, 4],
    ]
    done = cli.start("run", model, *first, *folder("b", {"2.npy": [[1, 1, 1]]}))
    assert (done.returncode, values(done.stdout)) == (1, [[6, 6, 6]])
    assert "b/1.npy" in done.stderr


def test_labels_and_output_files(cli):
    Path("labels.txt").write_text("cat\ndog\n")
    inputs = folder("in", {"a.npy": [-1, -2]})
    options = ["--labels", "labels.txt", "--output-dir", "out"]
    (line,) = lines(cli.output("run", cli.model(m.unary(m.NEG)), *inputs, *options))
    assert line["outputs"][0]["classes"][0][0] == {"label": "dog", "index": 1, "score": 2}
    assert np.load("out/a.npy/output_0.npy").tolist() == [1, 2]


def test_an_empty_folder_is_an_error(cli):
    Path("in").mkdir()
    assert "has no files" in cli.error("run", cli.model(m.unary(m.NEG)), "--input", "in")


def test_a_terminal_gets_a_progress_bar(cli):
    inputs = folder("in", {"a.npy": [1, 2], "b.npy": [3, 4]})
    command = [*COMMAND, "run", cli.model(m.unary(m.NEG)), *inputs]
    screen, terminal = pty.openpty()
    text = subprocess.check_output(command, stderr=terminal, text=True, timeout=60)
    os.close(terminal)
    shown = os.read(screen, 4096).decode()
    os.close(screen)
    assert "0/2" in shown and "#] 2/2" in shown
    assert len(lines(text)) == 2
