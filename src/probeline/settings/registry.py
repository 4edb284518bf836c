"""Find the methods of a package, and let a config choose among them."""

import importlib
import pkgutil
from collections.abc import Mapping
from functools import cache, partial, reduce
from operator import or_
from typing import Any, Literal

from pydantic import BeforeValidator

from probeline.settings.method import Method
from probeline.settings.section import BadKey, require_known


@cache
def methods_in(package: str) -> dict[str, type[Method]]:
    """By their names in a config: the classes with a `method` in the package's `*_settings.py` files."""
    files = (found.name for found in pkgutil.iter_modules(importlib.import_module(package).__path__))
    modules = [importlib.import_module(f"{package}.{name}") for name in files if name.endswith("_settings")]
    classes = (
        found
        for module in modules
        for found in vars(module).values()
        if isinstance(found, type) and issubclass(found, Method) and found.__module__ == module.__name__
    )
    named = {found.model_fields["method"].default: found for found in classes}
    return {name: named[name] for name in sorted(name for name in named if isinstance(name, str))}


def _choose(what: str, registry: Mapping[str, type[Method]], value: Any) -> Any:
    if isinstance(value, Method):
        return value
    settings = value if isinstance(value, dict) else {"method": value}
    if "method" not in settings:
        raise BadKey(f"say which {what} this is, as in {{method: {next(iter(registry))}, ...}}.")
    name = str(settings["method"])
    if name.endswith(".py"):
        raise BadKey(f'name the class or function too, as in "{name}:Name".')
    if ":" in name:
        settings = settings | {"method": "own", "code": name}
    elif "sklearn" in registry and name.lower() not in registry and name.rpartition(".")[2][:1].isupper():
        settings = settings | {"method": "sklearn", "estimator": name}
    require_known(what, settings["method"], registry)
    return registry[settings["method"]].model_validate(settings)


def choice(what: str, registry: Mapping[str, type[Method]]) -> BeforeValidator:
    """A method is written as its name, or as its settings."""
    written = reduce(or_, [*registry.values(), str], Literal[*registry])
    return BeforeValidator(partial(_choose, what, registry), json_schema_input_type=written)
