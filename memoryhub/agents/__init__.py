"""Agents, their immutable versions, and the model connections that they use."""
