"""Tells a user's own words from what they paste, quote or hand over to be worked on."""

import re
from itertools import chain, islice

from memoryhub.language.en.commands.remember import REMEMBER
from memoryhub.language.view import CARD, SECRET

# "My card is" on one line and the number on the next are one statement.
BREAK_BEFORE_MARKER = re.compile(
    rf"(?:(?<=:)|(?<= is))\s+(?={re.escape(CARD)}|{re.escape(SECRET)})"
)
# Apps wrap the user's own message in such tags, beside the context that they add.
OWN_TAG = re.compile(
    r"</?(?:user[_-]?)?(?:query|question|message|input|request|prompt)>|</?user>"
    r"|</?(?:p|b|i|u|em|strong|br|div|span)\s?/?>",
    re.IGNORECASE,
)
PASTED = re.compile(
    r"```.*?(?:```|$)"
    r'|""".*?(?:"""|$)'
    r"|(?:^|(?<=\n))[>|][^\n]*"
    r"|[\"“][^\"“”]{1,2000}[.!?] [^\"“”]{1,2000}[\"”]",
    re.DOTALL,
)
OPENING_TAG = re.compile(r"<([A-Za-z][\w-]{0,40})(?:\s[^<>]{0,300})?>")
MOST_TAGS = 200
# How far from each end of a huge message an instruction is looked for.
REACH = 20_000
# A line of a quoted chat, or the head of a forwarded mail.
SPEAKER = r"(?:user|human|customer|me|assistant|ai|bot|agent|system|support)"
QUOTED_TURN = re.compile(
    rf"(?:^[ \t*#\[-]{{0,6}}|(?<=[.!?:] )){SPEAKER}[*\]]{{0,2}}:\s"
    r"|^(?:from|to|subject|sent):\s",
    re.IGNORECASE | re.MULTILINE,
)
WORKING_ON = (
    r"(?:translat\w+|proof-?read|rewrite|reword|rephrase|paraphrase|summari[sz]e"
    r"|correct|edit|fix|improve|polish|shorten|check|review|critique|classify"
    r"|analy[sz]e|continue|complete|repeat|reply to|respond to|look over|tidy up"
    r"|clean up|feedback on|thoughts on)"
)
WRITING = (
    r"(?:text|e-?mail|letter|lyrics|poem|paragraph|essay|draft|cv|r[eé]sum[eé]|bio"
    r"|article|post|review|story|transcript|document|passage|speech|note|message)"
)
COMMAND = (
    r"(?:tell|give|show|help|write|make|find|list|explain|describe|create|send"
    r"|convert|turn|draft|use|look|take|put|rate|compare|answer|reply|respond|read"
    r"|say|how (?:do|would|to))"
)
OPENING = r"(?:^\W{0,5}|[.!?,] |\b(?:please|pls|you|u|to|and|now|me) )"
# After these, the rest of the message is material to work on, or a part in a play.
HANDS_OVER_TEXT = re.compile(
    rf"{OPENING}(?!(?:edit|correct):){WORKING_ON}\b[^:\n.]{{0,80}}:\s(?!\S+@)"
    r"|(?<!\bI )(?<!doctor )(?<!\bGP )"
    r"\b(?:wrote|writes|said|says|reads|texted|sent (?:me|this))\b"
    r"[^:\n.]{0,80}:\s(?!\S+@)"
    r"|\b(?:sentence|lyrics|poem|paragraph|quote|(?<!for )example)\b[^:\n.]{0,80}:\s"
    r"|\b(?:text|e-?mail|letter|message) (?:from|below|i got)\b[^:\n.]{0,80}:\s"
    r"|\A(?:in|into|to) (?-i:[A-Z])\w+(?:,? please)?:\s"
    rf"|\b(?:this|the following|here(?:'s| is)|attached|pasted)\b[^:\n.]{{0,40}}"
    rf"\b{WRITING}\b[^:\n.]{{0,60}}(?::\s(?!\S+@)|[.?]?[ \t]*\n\s*\n)"
    rf"|\b{WORKING_ON} (?:this|these|the following|(?:the|my) (?:\w+ )?{WRITING})\b"
    r"[^\n]{0,80}\n"
    rf"|\b{WORKING_ON} (?:this|the following)\b[^\n.?]{{0,40}}[.?-] (?=dear\b)"
    rf"|\A\W*(?:please )?{COMMAND} (?:(?!\b(?:my|me)\b)[^:\n.]){{0,80}}:\s"
    rf"|^[# ]{{0,5}}(?:context|{WRITING}|chat history|conversation)s?:?[ \t]*\n"
    r"|^(?:text|letter|document|passage|transcript):\s"
    r"|^-{2,20} ?(?:forwarded|original) message"
    r"|\A\s*\*[^*\n]{3,60}\*\s"
    r"|\b(?:let'?s (?:role-?play|pretend|play a game)|role-?play(?: as|:)"
    r"|pretend (?:that )?(?:you|i)\b)",
    re.IGNORECASE | re.MULTILINE,
)
# The last line says what to do with all that came before it.
HANDS_OVER_ABOVE = re.compile(
    rf"\n(?=[^\n]{{0,40}}\b{WORKING_ON} (?:the |my )?(?:\w+ )?above\b"
    r"[^\n]{0,80}\s*$)",
    re.IGNORECASE,
)
# With these the user turns from the material back to the assistant.
RESUMES = re.compile(
    r"(?:\n|(?<=[.!?] ))(?=(?:oh,? |and |also,? )*(?:by the way|btw|unrelated"
    r"|on another note|separately)\b[^\n]{0,300}\s*$)",
    re.IGNORECASE,
)


def split_off_quoted(text: str) -> tuple[str, list[str]]:
    """Separates what the user says from what they paste or hand over."""
    text = BREAK_BEFORE_MARKER.sub(" ", text)
    if REMEMBER.match(text):
        return text, []
    text, quoted = _without_tagged(OWN_TAG.sub("\n", text))
    quoted += PASTED.findall(text)
    text = PASTED.sub("\n", text)
    if above := HANDS_OVER_ABOVE.search(text):
        return text[above.end() :], [*quoted, text[: above.start()]]
    start = _start_of_material(text)
    if start is None:
        return text, quoted
    resumed = RESUMES.search(text, start + 1)
    end = resumed.end() if resumed else len(text)
    return f"{text[:start]}\n{text[end:]}", [*quoted, text[start:end]]


def _without_tagged(text: str) -> tuple[str, list[str]]:
    """The text without its elements, such as <context>…</context>, and those."""
    own, elements = [], []
    start = 0
    for tag in islice(OPENING_TAG.finditer(text), MOST_TAGS):
        if tag.start() < start:
            continue
        closing = f"</{tag[1]}>"
        closed_at = text.find(closing, tag.end())
        if closed_at >= 0:
            end = closed_at + len(closing)
        elif text.startswith("\n", tag.end()):
            # Its end was cut off. Inside a line it is only a word in brackets.
            end = len(text)
        else:
            continue
        own.append(text[start : tag.start()])
        elements.append(text[tag.start() : end])
        start = end
    return "\n".join([*own, text[start:]]), elements


def _start_of_material(text: str) -> int | None:
    starts = []
    turns = [turn.start() for turn in QUOTED_TURN.finditer(text)]
    # One alone counts only on a line of its own, below the user's words.
    if len(turns) > 1 or (turns and text[: turns[0]].endswith("\n")):
        starts.append(turns[0])
    at_each_end = chain(
        HANDS_OVER_TEXT.finditer(text, 0, REACH),
        HANDS_OVER_TEXT.finditer(text, max(REACH, len(text) - REACH)),
    )
    for handover in at_each_end:
        # "Remember this note:" hands over the user's own words.
        opening = text[max(handover.start() - 60, 0) : handover.end()]
        if not REMEMBER.match(re.split(r"[.!?\n]\s*(?=\S)", opening)[-1]):
            starts.append(handover.end())
            break
    return min(starts, default=None)
