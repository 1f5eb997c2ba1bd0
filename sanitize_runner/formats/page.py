"""What the report page and the trend page share: the templates, the stylesheet and the script."""

import re
import shlex
from base64 import b64encode
from datetime import datetime, timezone
from functools import cache
from hashlib import sha256
from pathlib import Path
from urllib.parse import quote

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup, escape

from sanitize_runner.formats import highlight, measurements, offers, phrases
from sanitize_runner.formats.places import place
from sanitize_runner.model.names import base_name, display_name
from sanitize_runner.model.report import CHECKING
from sanitize_runner.model.wording import coordinates, counted

_PACKAGE = Path(__file__).parents[1]
# The wheel has them inside the package; a checkout, and so an editable install, beside it.
_TEMPLATES = (_PACKAGE if (_PACKAGE / "templates").is_dir() else _PACKAGE.parent) / "templates"
_STYLESHEETS = ("page.css", "report/report.css", "trend.css")
_MAX_UNBROKEN = 32


def stylesheet() -> str:
    return "\n".join(map(_read, _STYLESHEETS))


def render_page(
    template: str, stylesheet_name: str | None, *, script: str | None = None, **values: object
) -> str:
    code = _read(script) if script else ""
    page = environment().get_template(template)
    text = page.render(
        values,
        stylesheet=Markup(stylesheet()),
        stylesheet_url=stylesheet_name
        and quote(stylesheet_name, safe="", errors="surrogateescape"),
        script=Markup(code),
        script_digest=b64encode(sha256(code.encode()).digest()).decode(),
    )
    # Once over the whole page, so that no value can be forgotten.
    return phrases.printable(text) + "\n"


@cache
def environment() -> Environment:
    jinja = Environment(
        loader=FileSystemLoader(_TEMPLATES),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    jinja.globals.update(
        checking=CHECKING,
        phrases=phrases,
        measurements=measurements,
        offers=offers,
        source_lines=highlight.source_lines,
    )
    jinja.filters.update(
        base64=lambda content: b64encode(content).decode(),
        base_name=base_name,
        coordinates=coordinates,
        counted=counted,
        display_name=display_name,
        duration=duration,
        moment=moment,
        place=place,
        prose=prose,
        shell=shlex.join,
        thousands="{:,}".format,
    )
    return jinja


def prose(words: str) -> Markup:
    """Our own sentences, in which code stands between backticks."""
    return Markup(re.sub(r"`([^`]+)`", _code, str(escape(words))))


def _code(found: re.Match[str]) -> str:
    """A line must not break inside a short option, as it would after the dashes of `--tool`."""
    attributes = ' class="unbroken"' if len(found[1]) <= _MAX_UNBROKEN else ""
    return f"<code{attributes}>{found[1]}</code>"


def duration(seconds: float) -> str:
    return f"{seconds:.1f} s" if seconds < 120 else f"{seconds / 60:,.0f} min"


def moment(time: datetime) -> str:
    return f"{time.astimezone(timezone.utc):%Y-%m-%d %H:%M} UTC"


def _read(name: str) -> str:
    return (_TEMPLATES / name).read_text(encoding="utf-8")
