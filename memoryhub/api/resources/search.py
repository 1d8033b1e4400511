"""The route that searches memories and past messages."""

from datetime import datetime
from typing import NotRequired, TypedDict

from memoryhub.accounts.actors import Permission
from memoryhub.api import fields
from memoryhub.api.endpoint import Call, Endpoint, operation
from memoryhub.api.resources.records import Json
from memoryhub.api.schema import list_of
from memoryhub.api.shape import Shape
from memoryhub.conversations.models import Message
from memoryhub.conversations.passages import searchable_text
from memoryhub.memories.models import Memory
from memoryhub.recall.hits import Hit
from memoryhub.recall.search import KINDS, search


class SearchRequest(Shape):
    example = {"user_id": "alice", "query": "Where does she live?"}

    query = fields.Text(required=True)
    user_id = fields.UserId(
        help_text="Without it or `session_id`, only memories that belong to no user"
    )
    agent = fields.agent_name()
    kinds = fields.Items(child=fields.Choice(KINDS), allow_empty=False)
    limit = fields.Count(max_value=1000, help_text="10 unless given")
    tags = fields.Items(child=fields.Text(), max_length=50)
    min_score = fields.Number(
        min_value=0, max_value=1, help_text="0 turns the relevance cut off"
    )
    since = fields.Moment(help_text="Only what was said at or after this")
    until = fields.Moment(help_text="Only what was said before this")
    metadata = fields.JsonObject(
        help_text="Each of its keys must have exactly that value in a result's own"
    )
    session_id = fields.SessionId(
        help_text="Only this session's messages, and the memories learned from them"
    )


class HitOut(TypedDict):
    kind: str
    id: str
    content: str
    score: float
    metadata: Json
    created_at: datetime
    signals: dict[str, float]
    name: NotRequired[str | None]
    tags: NotRequired[list[str]]
    stated_at: NotRequired[datetime]
    session_id: NotRequired[str]
    seq: NotRequired[int]
    role: NotRequired[str]
    excerpt: NotRequired[str]


def _content_of(record: Memory | Message) -> str:
    if isinstance(record, Memory):
        return record.content
    return record.spoken or searchable_text(record)


def hit_out(hit: Hit) -> HitOut:
    record = hit.record
    shown: HitOut = {
        "kind": hit.kind,
        "id": record.public_id,
        "content": _content_of(record),
        "score": hit.score,
        "metadata": record.metadata,
        "created_at": record.created_at,
        "signals": hit.signals,
    }
    if isinstance(record, Memory):
        shown["name"] = record.name or None
        shown["tags"] = record.tags
        shown["stated_at"] = record.stated_at
    else:
        shown["session_id"] = record.session.external_id
        shown["seq"] = record.seq
        shown["role"] = record.role
        shown["excerpt"] = hit.excerpt
    return shown


class Search(Endpoint):
    @operation(
        "Search",
        needs=Permission.READ,
        body=SearchRequest,
        returns=list_of(HitOut, paged=False),
    )
    def post(self, call: Call) -> Json:
        text = call.data.pop("query")
        agent = call.data.pop("agent", None)
        hits = search(call.actor, text, agent_name=agent, **call.data)
        return {"results": [hit_out(hit) for hit in hits], "next": None}
