"""Reading the YAML configuration, with errors that name the place and the mend."""

from pathlib import Path

from spectrawatch.base.yaml_file import MOST_BYTES, convert, hidden_space, parse_yaml
from spectrawatch.config.schema import Config
from spectrawatch.errors import UserError
from spectrawatch.line.settings import LineSettings


def load_config(path: Path) -> Config:
    """The validated settings. Relative paths start at the file's folder."""
    with path.open("rb") as file:
        content = file.read(MOST_BYTES + 1)
    try:
        if len(content) > MOST_BYTES:
            raise UserError(f"a configuration holds at most {MOST_BYTES:,} bytes; is this the right file?")
        settings, folder = parse_yaml(content), path.absolute().parent
        if isinstance(settings.get("lines"), dict):
            # One by one, so that an error names its line.
            settings["lines"] = {
                name: convert(line, LineSettings, folder, f"lines.{name}")
                for name, line in settings["lines"].items()
            }
        return convert(settings, Config, folder, "")
    except UserError as error:
        raise UserError(f"{path}: {error}{hidden_space(content)}") from None
