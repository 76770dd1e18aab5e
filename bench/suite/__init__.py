"""Times circlet against other runtimes on whole models. See docs/performance.md."""
