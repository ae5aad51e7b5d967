"""Set-up for the project's own tests. A benchmark run from the checkout needs nothing from here."""

pytest_plugins = ["pytester"]
