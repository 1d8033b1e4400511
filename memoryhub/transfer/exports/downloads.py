"""Exports as downloads. They are streamed, and never stored."""

from collections.abc import Iterator

from django.http import StreamingHttpResponse

from memoryhub.transfer.exports.tables import CONTENT_TYPES


def download(pieces: Iterator[str], name: str) -> StreamingHttpResponse:
    headers = {"Content-Disposition": f'attachment; filename="{name}"'}
    return StreamingHttpResponse(
        pieces, content_type=CONTENT_TYPES[name.rpartition(".")[2]], headers=headers
    )
