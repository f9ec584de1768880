"""NAME=VALUE on the command line."""

from rigflow.tools.cli.exits import UsageError


def split_settings(settings: list[str]) -> dict[str, str | None]:
    """An empty value, like `null`, means none."""
    values: dict[str, str | None] = {}
    for setting in settings:
        name, equals, text = setting.partition("=")
        if not equals or not name.strip():
            raise UsageError(f"write a setting as NAME=VALUE, not {setting!r}")
        values[name.strip()] = None if text in ("", "null") else text
    return values
