"""What is compared: a policy or the oracle, from text such as `diffatd(alpha=5)`."""

import ast
import importlib
import importlib.util
import re
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from diffatd.base.errors import DiffATDError, InputError
from diffatd.base.files import read_whole
from diffatd.bench.fullseg import FullSeg
from diffatd.bench.simple import Forest, Similar
from diffatd.bench.vision import Vision
from diffatd.policies.registry import POLICIES, policy_from

METHODS: dict[str, Callable[..., Any]] = POLICIES | {
    "forest": Forest,
    "similar": Similar,
    "fullseg": FullSeg,
    "vlm": Vision,
}


def method_from(text: str) -> Any:
    """`NAME`, `package.module:Class` or `file.py:Class`, perhaps with `(option=value, ...)`."""
    match = re.fullmatch(r"(.*?[\w-])(\(.*\))?", text.strip(), re.S)
    name, arguments = match.groups("()") if match else (text, "()")
    build = METHODS.get(name) or _imported(name)
    try:
        call = ast.parse(f"f{arguments}", mode="eval").body
        if not isinstance(call, ast.Call) or call.args:
            raise ValueError("options must be named")
        options = {str(key.arg): _value(key.value) for key in call.keywords}
        method = build(**options) if callable(build) else build
    except DiffATDError:
        raise
    except Exception as error:  # A user's policy may raise anything.
        raise InputError(
            f"Cannot make the policy {text!r} ({error!r}); write options as in diffatd(alpha=5)."
        ) from error
    return method if isinstance(method, FullSeg) else policy_from(method)


def source_of(text: str) -> bytes:
    """The file that defines a user's own policy, so that an edit to it is noticed."""
    kind = type(method_from(text))
    file = getattr(sys.modules.get(kind.__module__), "__file__", None)
    return read_whole(file) if file and kind not in METHODS.values() else b""


def _value(node: ast.expr) -> Any:
    """A shell eats quotes, so a bare word is text."""
    return node.id if isinstance(node, ast.Name) else ast.literal_eval(node)


@cache
def _imported(name: str) -> Any:
    home, _, attribute = name.rpartition(":" if ":" in name else ".")
    if not home or name.endswith(".py"):
        raise InputError(
            f"Unknown policy {name!r}; choose one of {', '.join(METHODS)}, or give your own as "
            "package.module:Class or file.py:Class."
        )
    try:
        if home.endswith(".py"):
            spec = importlib.util.spec_from_file_location(f"policy_{Path(home).stem}", home)
            assert spec and spec.loader  # noqa: PT018
            module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
            spec.loader.exec_module(module)
        else:
            if "" not in sys.path:  # As for `python -m`, which a console script lacks.
                sys.path.append("")
            module = importlib.import_module(home)
        return getattr(module, attribute)
    except Exception as error:
        raise InputError(f"Cannot import the policy {name!r}: {error!r}.") from error
