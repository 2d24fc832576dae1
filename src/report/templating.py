"""HTML from the templates beside this file. Whatever is put into one is escaped."""

from base64 import b64encode
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from jinja2.environment import TemplateModule


def render(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(values)


def macros(template: str, **values: Any) -> TemplateModule:
    return _environment().get_template(template).make_module(values)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        inline=lambda picture, kind="png": f"data:image/{kind};base64,{b64encode(picture).decode()}",
        percent="{:.1%}".format,
        count="{:,}".format,
    )
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    return environment
