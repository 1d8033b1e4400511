"""Puts a note in place of each old image that a window has no room for."""

from dataclasses import replace

from memoryhub.conversations.window import Turn, turn_tokens
from memoryhub.core import limits
from memoryhub.text import images
from memoryhub.text.tokens import image_tokens

LEFT_OUT = "[An image was here. It is left out, to keep the prompt small.]"


def with_fitting_images(turns: list[Turn], tokens: int) -> list[Turn]:
    """The turns, with the newest images that fit beside the text that follows them.

    The newest question and the last message keep theirs. The others also make way when
    together they pass a request's limit, which model servers have too.
    """
    if not any(any(images.images_in(turn.message)) for turn in turns):
        return turns
    questions = [index for index, turn in enumerate(turns) if turn.role == "user"]
    pinned = [index for index, turn in enumerate(turns) if turn.pinned]
    fixed = {*questions[-1:], *pinned, len(turns) - 1}

    room = Room(tokens)
    for index in fixed:
        room.pay_for(turns[index])
    fitted = list(turns)
    for index in reversed(range(len(turns))):
        if index not in fixed:
            fitted[index] = room.admit(turns[index])
    return fitted


class Room:
    """The tokens, and the bytes of images, that a window has left."""

    def __init__(self, tokens: int) -> None:
        self._tokens = tokens
        self._bytes = limits.IMAGE_BYTES

    def pay_for(self, turn: Turn) -> None:
        self._tokens -= turn_tokens([turn])
        self._bytes -= images.image_bytes(turn.message)

    def admit(self, turn: Turn) -> Turn:
        """Pays for the turn's words, and returns it with the images that fit too."""
        with_notes = images.replace_images(turn.message, _left_out)
        self.pay_for(replace(turn, message=with_notes))
        return replace(turn, message=images.replace_images(turn.message, self._take))

    def _take(self, image: images.ImagePart) -> images.Json:
        cost = image_tokens(image)
        if cost > self._tokens or image.size > self._bytes:
            return _left_out(image)
        self._tokens -= cost
        self._bytes -= image.size
        return image.part


def _left_out(_image: images.ImagePart) -> images.Json:
    return images.note(LEFT_OUT)
