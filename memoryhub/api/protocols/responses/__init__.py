"""OpenAI's Responses protocol, translated to and from the messages of a chat turn."""
