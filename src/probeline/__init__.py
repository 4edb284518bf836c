"""Is a property encoded in a language model, is it used, and would the answer hold again?

`probeline.api` is for notebooks, and `SNAKEFILE` for a workflow that includes ours.
"""

from pathlib import Path

_PACKED = Path(__file__).parent / "workflow"
WORKFLOW = _PACKED if _PACKED.is_dir() else Path(__file__).parents[2]
"""What holds the Snakefile, the rules, the scripts, the profiles and the studies: a wheel's copy, or the checkout."""
SNAKEFILE = str(WORKFLOW / "Snakefile")
