from django.contrib.auth.views import LogoutView
from django.urls import include, path, re_path, register_converter
from django.urls.converters import IntConverter

from memoryhub.dashboard.admin.site import site
from memoryhub.dashboard.settings import audit, connections, imports, installation
from memoryhub.dashboard.shared import accounts
from memoryhub.dashboard.support import (
    conversations,
    erasures,
    exports,
    memories,
    messages,
    notes,
    overview,
    policies,
    purges,
    replies,
    review,
    search,
    users,
)
from memoryhub.dashboard.workbench import (
    agents,
    compare,
    playground,
    playground_chat,
    recall,
    scenarios,
)


class RowNumber(IntConverter):
    regex = "[0-9]{1,15}"


register_converter(RowNumber, "pk")

support = [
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
    path("conversations/<pk:pk>/reprocess", conversations.relearn, name="reprocess"),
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
    path("users", users.users, name="users"),
    path("users/<pk:pk>", users.user, name="user"),
    path("users/<pk:pk>/edit", users.edit, name="edit-user"),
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
    path("memories/<slug:ref>/delete", purges.delete_memory, name="delete-memory"),
    path("review", review.review, name="review"),
    path("review/<slug:queue>/<pk:pk>", review.decide, name="decide"),
    path("privacy", erasures.erasures, name="privacy"),
    path("privacy/retention", policies.retention_page, name="retention"),
    path("privacy/masking", policies.masking_page, name="masking"),
    path("privacy/erasures/<slug:ref>", erasures.one_erasure, name="erasure"),
    path(
        "privacy/erasures/<slug:ref>/decline", erasures.decline, name="decline-erasure"
    ),
    path(
        "privacy/erasures/<slug:ref>/check", erasures.check_again, name="check-erasure"
    ),
    path("audit", audit.audit_log, name="audit"),
    path("audit/export", audit.export, name="export-audit"),
]

product = [
    path("playground", playground.playground, name="playground"),
    path("playground/send", playground_chat.send, name="send"),
    path("playground/draft", playground.save_draft, name="save-draft"),
    path("playground/new-user", playground.new_user, name="new-test-user"),
    path("playground/discard-user", playground.discard_user, name="discard-test-user"),
    path("playground/forks/<pk:pk>", playground.open_fork, name="fork"),
    path("compare", compare.comparison, name="compare"),
    path("recall", recall.tester, name="recall"),
    path("scenarios", scenarios.scenario_list, name="scenarios"),
    path("scenarios/new", scenarios.edit, name="new-scenario"),
    path("scenarios/run", scenarios.run_all, name="run-scenarios"),
    path("scenarios/<pk:pk>", scenarios.scenario_page, name="scenario"),
    path("scenarios/<pk:pk>/edit", scenarios.edit, name="edit-scenario"),
    path("scenarios/<pk:pk>/run", scenarios.run, name="run-scenario"),
    path("scenarios/<pk:pk>/delete", scenarios.delete, name="delete-scenario"),
    path("agents", agents.agents, name="agents"),
    path("agents/new", agents.create, name="new-agent"),
    path("agents/<pk:pk>", agents.agent, name="agent"),
    path("agents/<pk:pk>/publish/<pk:number>", agents.publish, name="publish"),
]

administration = [
    path("settings", installation.key_list, name="keys"),
    path("settings/keys/<pk:pk>/revoke", installation.revoke_key, name="revoke-key"),
    path("settings/models", connections.models, name="models"),
    path("settings/models/new", connections.edit, name="new-model"),
    path("settings/models/<pk:pk>", connections.edit, name="edit-model"),
    path("settings/models/<pk:pk>/test", connections.test, name="test-model"),
    path("settings/models/<pk:pk>/delete", connections.delete, name="delete-model"),
    path("settings/staff", installation.staff_list, name="staff"),
    path("settings/staff/<pk:pk>", installation.edit_roles, name="edit-roles"),
    path(
        "settings/invitations/<pk:pk>/withdraw",
        installation.withdraw_invitation,
        name="withdraw-invitation",
    ),
    path("settings/data", imports.data, name="data"),
    path("settings/data/export", imports.export, name="export-project"),
    path("settings/data/samples", overview.samples, name="samples"),
    path("settings/data/imports/<pk:pk>", imports.one_import, name="import"),
    path("settings/new-project", installation.new_project, name="new-project"),
    path("settings/status", installation.status, name="status"),
]

urlpatterns = [
    path("", accounts.home, name="home"),
    re_path(r"^dashboard/?$", accounts.home, name="to-dashboard"),
    re_path(
        r"^playground/?$",
        accounts.home,
        {"screen_name": "playground"},
        name="to-playground",
    ),
    path("sign-in", accounts.SignIn.as_view(), name="sign-in"),
    path("sign-out", LogoutView.as_view(next_page="sign-in"), name="sign-out"),
    path("password", accounts.password, name="password"),
    path("welcome/<slug:token>", accounts.welcome, name="welcome"),
    path("admin/", site.urls),
    path("p/<slug:project>/", include(support + product + administration)),
]
