"""One turn of chat: take in, learn, recall, prompt, reply. Start at `turn`."""
