"""Keeps the C allocator from undoing its work after every slice."""

_BLOCK_BYTES = 8 << 20


def keep_freed_buffers() -> None:
    """glibc gives freed buffers back to the system, so each new one is faulted in page by page.

    Once it has freed one large block, it keeps buffers up to that size. The block is never touched,
    so this costs nothing, on any system.
    """
    bytes(_BLOCK_BYTES)
