"""MemoryHub's own export format: how it is written, and how it is restored."""
