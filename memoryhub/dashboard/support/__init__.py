"""The screens under Support in the menu: conversations, users, memories, privacy."""
