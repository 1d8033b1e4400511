"""The routes that run a chat turn, one module for each protocol."""
