"""Names several stages in a sentence."""

from collections.abc import Sequence


def name_stages(stage_ids: Sequence[int], most: int) -> str:
    """`stages 1, 4 and 3 more`. Of too many, the first ones given are named."""
    named = ", ".join(map(str, sorted(stage_ids[:most])))
    hidden = f" and {len(stage_ids) - most:,} more" if len(stage_ids) > most else ""
    return f"{'stage' if len(stage_ids) == 1 else 'stages'} {named}{hidden}"
