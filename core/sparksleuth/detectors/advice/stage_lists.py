"""Names several stages in a sentence."""

from collections.abc import Sequence


def name_stages(stage_ids: Sequence[int], most: int) -> str:
    """`stages 1 and 4`, `stages 1, 4 and 3 more`. Of too many, the first ones given are named."""
    named = list(map(str, sorted(stage_ids[:most])))
    if len(stage_ids) > most:
        named.append(f"{len(stage_ids) - most:,} more")
    listed = " and ".join(filter(None, (", ".join(named[:-1]), *named[-1:])))
    return f"{'stage' if len(stage_ids) == 1 else 'stages'} {listed}"
