"""Makes MindSpore refuse its custom operators, as it does on macOS and Windows.

Import it first in a script, or run any tests that way: `pytest -p stand_ins.without_custom_operators`.
"""

import platform

import src.framework  # noqa: F401  # MindSpore has to load as it does on the real system

platform.system = lambda: "Darwin"
