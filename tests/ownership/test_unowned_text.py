"""A new text field must be in a user's record, or be listed here with its reason."""

from django.apps import apps
from django.db import models

from memoryhub.ownership.registry import owned_models

TEXT_FIELDS = (
    models.CharField,
    models.TextField,
    models.JSONField,
    models.BinaryField,
    models.FileField,
)
# By the reason why they can't keep a user's text or id.
EXEMPT = {
    "set by staff, about the project": """
        Project.name Project.masking_rules Membership.roles AccessLink.purpose
        AccessLink.roles ApiKey.name ApiKey.scope ApiKey.hint Agent.name
        AgentVersion.instructions AgentVersion.variables AgentVersion.model
        AgentVersion.extractor AgentVersion.backend AgentVersion.author
        AgentVersion.remember AgentVersion.memory_position
        AccessLink.email Identity.issuer Identity.subject Identity.email
        Webhook.url Webhook.events Webhook.encrypted_secret
        ModelConnection.name ModelConnection.base_url ModelConnection.model
        ModelConnection.encrypted_key RemovedConnection.name
        Share.agent DailyCounts.agent DailyTokens.agent DailyTokens.connection
        DailyTokens.model Price.connection Price.model Price.currency Calendar.zone
        Checklist.points
    """,
    "digests": """
        Installation.secret_fingerprint AccessLink.digest ApiKey.digest
        ErasedMark.digest AuditEntry.subject AuditEntry.also_shown Erasure.subject
        IdempotencyRecord.key_digest IdempotencyRecord.request_digest Submission.digest
        Restore.export Tally.marks Quirk.model Pause.model Retry.model Share.digest
        ErasedExchanges.digests
        LedgerEntry.erasure_id LedgerEntry.project LedgerEntry.subject LedgerEntry.marks
    """,
    "internal ids, counts, fixed words and staff names": """
        Webhook.public_id Delivery.public_id Delivery.event Delivery.body
        Delivery.status Delivery.result
        AuditEntry.actor_kind AuditEntry.actor_name AuditEntry.action AuditEntry.target
        AuditEntry.details AuditEntry.request_id Erasure.public_id Erasure.user_pks
        Erasure.status Erasure.counts Erasure.backends Erasure.waiting_for
        Erasure.checks Erasure.requested_by Erasure.decided_by IdempotencyRecord.refs
        IdempotencyRecord.holder LiveProcess.token LiveProcess.host LiveProcess.role
        PendingRemoval.kind PendingRemoval.store PendingRemoval.holder Upload.status
        Upload.report Upload.error Upload.holder Upload.author Submission.outcome
        HeldCopy.kind HeldCopy.family HeldCopy.holder HeldCopy.place Tally.public_id
        Tally.action Tally.status Tally.author Tally.fact_marks RestoredBatch.section
        RestoredBatch.made RestoredBatch.links Quirk.name Retry.job
        DailyTokens.purpose Claim.kind LastingCopy.store
    """,
    "emptied by the erasure's own steps, which it waits for": """
        StoredHistory.key StoredHistory.messages PendingRemoval.key HeldCopy.key
        Upload.options Upload.question Upload.sample
    """,
}


def test_every_text_field_is_erased_or_exempt_with_a_reason():
    found = set()
    for model in apps.get_models():
        if model in owned_models() or not model.__module__.startswith("memoryhub"):
            continue
        for field in model._meta.fields:
            if isinstance(field, TEXT_FIELDS):
                found.add(f"{model.__name__}.{field.name}")
    assert found == set(" ".join(EXEMPT.values()).split())
