"""The route that exports a project or one user as a file."""

from django.http import StreamingHttpResponse

from memoryhub.accounts.actors import Permission
from memoryhub.api import fields
from memoryhub.api.endpoint import Call, Endpoint, operation
from memoryhub.api.shape import Shape
from memoryhub.transfer.exports.downloads import download
from memoryhub.transfer.exports.exporting import export
from memoryhub.transfer.exports.tables import CONTENT_TYPES


class ExportQuery(Shape):
    user_id = fields.UserId(help_text="Without it, the whole project")
    format = fields.Choice(
        list(CONTENT_TYPES), help_text="json, which import_data restores, unless given"
    )
    notes = fields.Flag(
        help_text="Staff's notes and flags. Unless given, only json has them"
    )
    prompts = fields.Flag(
        help_text="Agents' prompts. Unless given, all but html have them"
    )


class Export(Endpoint):
    @operation(
        "Export",
        needs=Permission.ADMINISTER,
        query=ExportQuery,
        returns={"description": "The file"},
        media_types=CONTENT_TYPES.values(),
    )
    def get(self, call: Call) -> StreamingHttpResponse:
        kind = call.query.pop("format", "json")
        return download(export(call.actor, kind, **call.query), f"memoryhub.{kind}")
