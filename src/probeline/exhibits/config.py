"""The `figures:` section of a study."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from probeline.settings.section import Section, Several, require_known

WIDTHS = {"one_column": 3.2, "two_columns": 6.5}
NARROW = 4.5  # inches, below which panels stand under each other


def _inches(width: Any) -> Any:
    if isinstance(width, str) and not width[:1].isdecimal():
        require_known("width", width, WIDTHS)
        return WIDTHS[width]
    return width


Inches = Annotated[
    float,
    Field(ge=3, le=30),
    BeforeValidator(_inches, json_schema_input_type=float | Literal["one_column", "two_columns"]),
]


class Figures(Section):
    """How figures look."""

    width: Inches = WIDTHS["two_columns"]
    """`one_column` (3.2), `two_columns` (6.5), or any number of inches."""
    font: Literal["sans", "serif"] = "sans"
    """DejaVu Sans, or STIX, which matches Times. Both come with matplotlib, and are embedded."""
    font_size: Annotated[float, Field(ge=4, le=24)] | None = None
    """In points. By default 9, and 7 below a width of 4.5 inches."""
    titles: bool = True
    """Whether a figure has its title above it. If not, its caption starts with it."""
    formats: Several[Literal["pdf", "svg", "png"]] = Field(default=["pdf"])
    """Beside the PNG file, which the report needs. Exhibits are always PDF and PNG."""
    dpi: int = Field(default=200, ge=50, le=1200)
    """The resolution of the PNG files."""

    @property
    def points(self) -> float:
        return self.font_size or (7 if self.width < NARROW else 9)
