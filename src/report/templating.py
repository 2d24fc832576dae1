"""HTML from the templates beside this file. Whatever is put into one is escaped."""

from base64 import b64encode
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined


def render(template: str, **values: Any) -> str:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        inline=lambda picture, kind="png": f"data:image/{kind};base64,{b64encode(picture).decode()}",
        percent=lambda share: "–" if share is None else f"{share:.1%}",
        count="{:,}".format,
    )
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    return environment.get_template(template).render(values)
