"""Templates. Everything that they print is escaped, unless it comes from `markup`."""

from functools import partial
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from airlane import __version__
from airlane.model.states import FINISHED
from airlane.model.values import utcnow
from airlane.ui import formats, markup, params, states
from airlane.ui.visit import Browser

_templates = Environment(
    loader=PackageLoader("airlane.ui"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_templates.globals |= {
    "STATES": states.LABELS,
    "UNFINISHED": [state for state in states.LABELS if state not in FINISHED],
    "version": __version__,
    "zip": zip,
    "field_of": params.field_of,
}
_templates.filters |= {
    "duration": formats.duration,
    "count": "{:,}".format,
    "pretty": formats.pretty,
    "without_rst": formats.without_rst,
    "markdown": markup.markdown,
}


class View:
    """A template and its values. While the page is open, the `content` block of a live one follows the database."""

    def __init__(self, template: str, /, live: bool = True, **values: Any) -> None:
        self._template, self._values = _templates.get_template(f"{template}.html"), values | {"live": live}

    def page(self, browser: Browser) -> str:
        return self._render(browser, only_content=False)

    def content(self, browser: Browser) -> str:
        return self._render(browser, only_content=True)

    def _render(self, browser: Browser, only_content: bool) -> str:
        return self._template.render(
            self._values,
            only_content=only_content,
            visit=browser,
            link=browser.link,
            here=browser.here,
            now=(now := utcnow()),
            when=partial(formats.moment, browser.zone),
            say=partial(formats.localized, browser.zone),
            ago=partial(formats.relative, browser.zone, now),
        )
