"""MemoryHub's commands, one module for each."""
