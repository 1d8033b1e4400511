"""The addresses of the screens under Support. Each follows /p/PROJECT/."""

from django.urls import path

from memoryhub.dashboard.support import (
    conversations,
    erasures,
    exports,
    images,
    memories,
    messages,
    notes,
    overview,
    policies,
    profiles,
    purges,
    relearning,
    replies,
    search,
    users,
)

urlpatterns = [
    path("", overview.overview, name="overview"),
    path("search", search.search, name="search"),
    path("conversations", conversations.conversations, name="conversations"),
    path("conversations/export", conversations.export, name="export-conversations"),
    path("conversations/purge", purges.purge_conversations, name="purge-conversations"),
    path("conversations/<pk:pk>", conversations.conversation, name="conversation"),
    path(
        "conversations/<pk:pk>/export", conversations.export, name="export-conversation"
    ),
    path("conversations/<pk:pk>/notes", notes.add_note, name="add-note"),
    path("conversations/<pk:pk>/flag", notes.flag, name="flag-conversation"),
    path("conversations/<pk:pk>/reprocess", relearning.reprocess, name="reprocess"),
    path(
        "conversations/<pk:pk>/clear", conversations.clear_history, name="clear-history"
    ),
    path(
        "conversations/<pk:pk>/delete",
        purges.delete_conversation,
        name="delete-conversation",
    ),
    path("notes/<pk:pk>/delete", notes.delete_note, name="delete-note"),
    path("messages/<slug:ref>", messages.locate, name="message"),
    path("messages/<slug:ref>/why", replies.why, name="why"),
    path("messages/<slug:ref>/fork", replies.fork, name="hand-over"),
    path("messages/<slug:ref>/edit", messages.edit, name="edit-message"),
    path("messages/<slug:ref>/redact", messages.redact, name="redact-message"),
    path("messages/<slug:ref>/delete", purges.delete_message, name="delete-message"),
    path("messages/<slug:ref>/flag", messages.flag, name="flag-message"),
    path("images/<slug:ref>", images.of_message, name="message-image"),
    path("prompts/<slug:ref>/image", images.of_prompt, name="prompt-image"),
    path("users", users.users, name="users"),
    path("users/<pk:pk>", users.user, name="user"),
    path("users/<pk:pk>/edit", users.edit, name="edit-user"),
    path("users/<pk:pk>/relearn", relearning.relearn, name="relearn-user"),
    path("users/<pk:pk>/export", exports.export_user, name="export-user"),
    path("users/<pk:pk>/erase", erasures.erase, name="erase-user"),
    path("memories", memories.memories, name="memories"),
    path("memories/new", memories.add, name="add-memory"),
    path("memories/mute", purges.mute_memories, name="mute-memories"),
    path("memories/delete", purges.delete_memories, name="delete-memories"),
    path("memories/<slug:ref>", memories.memory, name="memory"),
    path("memories/<slug:ref>/correct", memories.correct, name="correct-memory"),
    path("memories/<slug:ref>/row", memories.edit_in_place, name="memory-row"),
    path("memories/<slug:ref>/settings", memories.details, name="memory-settings"),
    path("memories/<slug:ref>/status", memories.set_status, name="memory-status"),
    path("memories/<slug:ref>/profile", profiles.choose, name="memory-profile"),
    path("memories/<slug:ref>/delete", purges.delete_memory, name="delete-memory"),
    path("privacy", erasures.erasures, name="privacy"),
    path("privacy/ledger", erasures.download_ledger, name="erasure-ledger"),
    path("privacy/retention", policies.retention_page, name="retention"),
    path("privacy/masking", policies.masking_page, name="masking"),
    path("privacy/erasures/<slug:ref>", erasures.one_erasure, name="erasure"),
    path(
        "privacy/erasures/<slug:ref>/decline", erasures.decline, name="decline-erasure"
    ),
    path(
        "privacy/erasures/<slug:ref>/check", erasures.check_again, name="check-erasure"
    ),
]
