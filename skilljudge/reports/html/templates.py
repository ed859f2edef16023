"""The Jinja environment and the styles that the report and the review page share."""

from pathlib import Path

import jinja2
from markupsafe import Markup

from skilljudge.reports import words

FOLDER = Path(__file__).parent


def template_environment(*folders: Path) -> jinja2.Environment:
    """Finds templates in `folders`, then here. Every value is escaped, and its credentials are masked."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader([*folders, FOLDER]),
        autoescape=True,
        auto_reload=False,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: words.printable(value) if type(value) is str else value,
    )
    environment.filters.update(printable=words.printable)
    environment.globals.update(symbols=words.SYMBOLS)
    return environment


def shared_style() -> Markup:
    """The colours, the base rules and the rules of the run view."""
    return read_assets("base.css", "run_view.css")


def read_assets(*names: str) -> Markup:
    return Markup("".join((FOLDER / name).read_text(encoding="utf-8") for name in names))
