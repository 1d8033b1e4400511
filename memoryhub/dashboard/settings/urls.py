"""The addresses of the screens under Manage. Each follows /p/PROJECT/."""

from django.urls import path

from memoryhub.dashboard.settings import (
    audit,
    checklist,
    connections,
    imports,
    keys,
    prices,
    projects,
    staff,
    status,
    webhooks,
)

urlpatterns = [
    path("audit", audit.audit_log, name="audit"),
    path("audit/export", audit.export, name="export-audit"),
    path("settings", keys.key_list, name="keys"),
    path("settings/keys/<pk:pk>/revoke", keys.revoke_key, name="revoke-key"),
    path("settings/models", connections.models, name="models"),
    path("settings/models/new", connections.edit, name="new-model"),
    path("settings/models/test", connections.test, name="test-model"),
    path("settings/models/<pk:pk>", connections.edit, name="edit-model"),
    path("settings/models/<pk:pk>/test", connections.test, name="test-model"),
    path("settings/models/<pk:pk>/delete", connections.delete, name="delete-model"),
    path("settings/prices", prices.price_list, name="prices"),
    path("settings/prices/edit", prices.edit, name="edit-price"),
    path("settings/prices/remove", prices.remove, name="remove-price"),
    path("settings/staff", staff.staff_list, name="staff"),
    path("settings/staff/<pk:pk>", staff.edit_roles, name="edit-roles"),
    path("settings/staff/<pk:pk>/reset", staff.reset_link, name="reset-link"),
    path(
        "settings/invitations/<pk:pk>/withdraw",
        staff.withdraw_invitation,
        name="withdraw-invitation",
    ),
    path("settings/checklist", checklist.checklist, name="checklist"),
    path("settings/webhooks", webhooks.webhook_list, name="webhooks"),
    path("settings/webhooks/<slug:ref>/test", webhooks.test, name="test-webhook"),
    path(
        "settings/webhooks/<slug:ref>/resend",
        webhooks.send_again,
        name="resend-webhook",
    ),
    path("settings/webhooks/<slug:ref>/delete", webhooks.delete, name="delete-webhook"),
    path("settings/data", imports.data, name="data"),
    path("settings/data/export", imports.export, name="export-project"),
    path("settings/data/samples", projects.samples, name="samples"),
    path("settings/data/imports/<pk:pk>", imports.one_import, name="import"),
    path("settings/new-project", projects.new_project, name="new-project"),
    path("settings/status", status.status, name="status"),
]
