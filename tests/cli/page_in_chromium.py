"""The profile's page, as a browser draws it. `make test-page` runs this; it needs Chromium."""

import subprocess
from html.parser import HTMLParser
from pathlib import Path

import model_file as m

CHROMIUM = [
    "chromium",
    "--headless",
    "--no-sandbox",  # Containers run it as root.
    "--disable-gpu",
    "--disable-background-networking",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--enable-logging=stderr",
    "--user-data-dir=browser",
]


class Page(HTMLParser):
    """Each element once the script has run: its attributes, its tag and its first text."""

    def __init__(self, path):
        super().__init__()
        self.elements = []
        command = [*CHROMIUM, "--dump-dom", Path(path).resolve().as_uri()]
        done = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True)
        assert "CONSOLE" not in done.stderr  # An exception, or something that it tried to load.
        self.feed(done.stdout)

    def handle_starttag(self, tag, attrs):
        self.elements.append(dict(attrs, tag=tag))

    def handle_data(self, data):
        if self.elements:
            self.elements[-1].setdefault("text", data)

    def all(self, tag, kind=None):
        return [e for e in self.elements if e["tag"] == tag and kind in (None, e.get("class"))]


def test_the_page_shows_steps_placement_and_arena_with_names_as_text(cli):
    model = cli.model(m.dense_layers(m.HOSTILE_NAMES))
    cli.output("profile", model, "--place", "1=ref", "--runs", 3, "--html", "page.html")
    page = Page("page.html")
    # Each is shown as a step and as a node. A long name is shortened to its end.
    names = [cell["text"] for cell in page.all("td", "name")]
    for name in m.HOSTILE_NAMES:
        assert sum(text.endswith(name[-25:]) for text in names) == 2
    assert {cell["text"] for cell in page.all("td", "backend")} == {"cpu", "ref"}
    (box,) = page.all("rect", "buffer")
    assert float(box["width"]) > 0 and float(box["height"]) > 0
    titles = [title["text"] for title in page.all("title")]
    assert f"tensor 1 {m.HOSTILE_NAMES[0]}\n2.0 KiB, steps 0 to 1" in titles
    assert titles[0] == "model.tflite - circlet profile"
    assert (len(page.all("script")), page.all("img")) == (2, [])
    assert not any("src" in element or "href" in element for element in page.elements)


def test_a_model_without_steps_has_a_page(cli):
    cli.output("profile", cli.model(m.identity([1])), "--runs", 1, "--html", "page.html")
    assert "This model needs no arena." in [e.get("text") for e in Page("page.html").all("div")]
