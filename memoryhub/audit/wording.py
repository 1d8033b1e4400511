"""Puts an audit entry's action and details into words."""

from typing import Any

from memoryhub.audit.models import AuditEntry

VERBS = {
    "view": "Viewed",
    "list": "Listed",
    "search": "Searched",
    "add": "Added",
    "edit": "Edited",
    "redact": "Redacted",
    "delete": "Deleted",
    "export": "Exported",
}
TOPICS = {
    "erasure": "Erasures",
    "flag": "Flags",
    "grade": "Grades",
    "assignment": "Assignments",
    "agent": "Agents",
    "key": "Keys",
    "staff": "Staff",
    "webhook": "Webhooks",
}
ACTIONS = {
    "erasure.repeat": "Repeated an erasure after a restore",
    "ledger.export": "Downloaded the ledger of erasures",
    "grade.add": "Graded conversation",
    "grade.undo": "Took a grade back",
    "assignment.add": "Sent conversation to review",
    "assignment.release": "Freed assignments",
    "assignment.withdraw": "Withdrew assignments",
    "staff.roles": "Changed roles",
    "staff.invite": "Made an invitation",
    "staff.uninvite": "Withdrew an invitation",
    "staff.join": "Joined the staff",
    "staff.sign_in": "Signed in",
    "staff.sign_in_failed": "Failed to sign in",
    "staff.connect": "Connected single sign-on",
    "staff.reset": "Made a password reset link",
    "staff.password": "Changed their password",
    "webhook.test": "Tested webhook",
    "webhook.resend": "Sent failed deliveries again",
}
NOUNS = {"session": "conversation", "review": "review item", "audit": "audit log"}
PLURALS = {"memory": "memories"}


def action_of(entry: AuditEntry) -> str:
    """The entry's action as a phrase, such as "Edited memory" for "memory.edit"."""
    if entry.action in ACTIONS:
        return ACTIONS[entry.action]
    thing, _, verb = entry.action.rpartition(".")
    noun = NOUNS.get(thing, thing)
    if not noun:
        return VERBS.get(verb, verb.capitalize())
    if verb not in VERBS:
        return f"{noun.capitalize()}: {verb}"
    if verb == "list":
        noun = PLURALS.get(noun, f"{noun}s")
    return f"{VERBS[verb]} {noun}"


def _words(value: Any) -> str:
    if isinstance(value, list):
        return " ".join(map(str, value)) or "none"
    return str(value)


def details_of(entry: AuditEntry) -> str:
    """The details as a line, such as "status: active → muted, version: 2".

    Empty values and counts of zero are left out.
    """
    details = dict(entry.details)
    parts = []
    status = details.get("status")
    if isinstance(status, list) and len(status) == 2:
        old, new = details.pop("status")
        parts.append(f"status: {old} → {new}")
    if "roles" in details:
        roles = _words(details.pop("roles"))
        if "previous_roles" in details:
            previous_roles = _words(details.pop("previous_roles"))
            roles = f"{previous_roles} → {roles}"
        parts.append(f"roles: {roles}")
    for name, value in details.items():
        if value:
            label = name.replace("_", " ")
            parts.append(f"{label}: {_words(value)}")
    return ", ".join(parts)
