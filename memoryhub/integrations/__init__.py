"""Doors for other programs: Python in process, MCP, and the OpenAI Agents SDK."""
