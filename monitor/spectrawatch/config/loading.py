"""Reading the YAML configuration."""

from pathlib import Path

from spectrawatch.base.yaml_file import convert, yaml_settings
from spectrawatch.config.schema import Config
from spectrawatch.line.settings import LineSettings


def load_config(path: Path) -> Config:
    """The validated settings. Relative paths start at the file's folder."""
    with yaml_settings(path) as settings:
        folder = path.absolute().parent
        if isinstance(settings.get("lines"), dict):
            # One by one, so that an error names its line.
            settings["lines"] = {
                name: convert(line, LineSettings, folder, f"lines.{name}")
                for name, line in settings["lines"].items()
            }
        return convert(settings, Config, folder, "")
