from pathlib import Path

from model_file import difference, identity


def test_a_run_uses_the_timings_that_tune_wrote(cli):
    model = cli.model(difference())
    assert "ref" in cli.output("tune", model, "--timings", "t.json", "--backends", "ref")
    assert list(cli.json("bench", model, "--timings", "t.json", "--runs", 1)["devices"]) == ["ref"]


def test_stale_or_damaged_timings_are_named_and_not_used(cli):
    cli.output("tune", cli.model(identity([3])), "--timings", "stale.json", "--backends", "ref")
    Path("cut.json").write_text(Path("stale.json").read_text()[:40])
    for name, cause in [("stale.json", "stale"), ("cut.json", "damaged"), ("none.json", "No such")]:
        done = cli.start("bench", cli.model(difference()), "--timings", name, "--runs", 1)
        assert done.returncode == 0 and "cpu" in done.stdout
        assert name in done.stderr and cause in done.stderr and "not using it" in done.stderr
