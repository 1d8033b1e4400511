"""A session as the OpenAI Agents SDK's list of items, for `MemoryHubSession`."""
