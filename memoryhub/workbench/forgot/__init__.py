"""Explains a complaint that the agent forgot something. Start reading at `cases`."""
