"""Read an entry of `experiments` as its `kind` says, and one of `exhibits`."""

from functools import reduce
from operator import or_
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, SerializeAsAny

from probeline.exhibits.config import Exhibit
from probeline.kinds.parts import KINDS, part_of
from probeline.kinds.shared.config import Experiment
from probeline.settings.section import BadKey, Section, require_known

EXPERIMENTS: dict[str, type[Experiment]] = {kind: part_of(kind, "config").EXPERIMENT for kind in KINDS}


def _by_kind(value: Any) -> Any:
    if isinstance(value, Section):
        return value
    if not isinstance(value, dict) or "kind" not in value:
        raise BadKey(f"an experiment needs the key `kind`, one of: {', '.join(KINDS)}.")
    require_known("kind", value["kind"], KINDS, "kind")
    return EXPERIMENTS[value["kind"]].model_validate(value)


AnyExperiment = Annotated[
    SerializeAsAny[Experiment], BeforeValidator(_by_kind, json_schema_input_type=reduce(or_, EXPERIMENTS.values()))
]


_SHOWN = sorted({name for kind in EXPERIMENTS.values() for name in (*kind.tables, *kind.figures)})


class _ExhibitInSchema(Exhibit):
    show: Literal[*_SHOWN] | str  # type: ignore[valid-type]


AnyExhibit = Annotated[Exhibit, BeforeValidator(lambda exhibit: exhibit, json_schema_input_type=_ExhibitInSchema)]
"""An editor can then complete `show`, whose words only the kinds know."""
