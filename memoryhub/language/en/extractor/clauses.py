"""Cuts an English sentence into clauses that can each be judged alone."""

import re

QUOTATION = re.compile(
    r"\"[^\"]{1,600}\"|“[^”]{1,600}”|(?<!\w)['‘](?:[^'‘’]"
    r"|(?<=\w)['’](?=\w)){1,600}['’](?!\w)|`[^`]{1,600}`"
)
SUBJECT = r"(?:i|we|my|our)\b"
BACK_REFERENCE = r"(?:it|he|she|they|that|this|which|there)\b"
ASKING = (
    r"(?:(?:can|could|would|will|do|did|are|have) you|(?:can|could|should|do|am) i"
    r"|is (?:there|it|that|this)"
    r"|are there|does|what|how|any|please|remember when)\b"
)
BREAK = re.compile(
    r",? and (?=(?:was|am) (?:wondering|hoping|curious)|(?:wanted|want|need"
    r"|would like) )|"
    rf" [-–—] |[—;]|: (?={SUBJECT})"
    r"|,? (?:and|but|so|though|although|yet) (?:also |now |then |since "
    rf"|lately )?(?={SUBJECT}"
    rf"|{BACK_REFERENCE}|{ASKING})"
    r"|,? (?:especially |maybe |mainly )?(?:because|since(?= (?:i|we)(?:'m|'re|'ve"
    r"| am| are| have"
    rf"| don't))|(?<!such )as(?= i'm| i am| i have)"
    rf"|considering(?: that)?|given that) (?={SUBJECT}|{BACK_REFERENCE})"
    rf"|, (?:since |as )?(?=(?:i|we|it|which)\b|my \w+ (?:is|are|was|has)\b|{ASKING})",
    re.IGNORECASE,
)
LEAD_IN = re.compile(
    r"^(?:\W*(?:(?:by the way|btw|fyi|also|and|but|so|oh|ah|well|ok(?:ay)?|yes|yeah"
    r"|yep|sure|actually"
    r"|anyway|plus|hi(?: there)?"
    r"|hello|hey|honestly|to be honest|just so you know|for (?:context|example"
    r"|instance)"
    r"|(?:it )?turns out(?: that)?|for the record|in fact"
    r"|speaking of [^,]{1,50},"
    r"|unfortunately|luckily|sadly|since|because|update|correction|good news|guess what"
    r"|i (?:just )?(?:realized|realised"
    r"|remembered|forgot to (?:say|mention)|should (?:say|mention))(?: that)?"
    r"|did i mention(?: that)?)(?![\w'])"
    r"|(?:no|now|right|great|thanks|sorry|wait)(?=[,!.:]))[\s,:!.-]*)+",
    re.IGNORECASE,
)
# "I and my wife", "my wife and I": one subject, not two clauses.
JOINT_SUBJECT = re.compile(
    r"(?:\b(?:me|i)|^(?:my|our) \w+(?: \w+)?|^\w+)$", re.IGNORECASE
)
HAS_VERB_AFTER_OWNER = re.compile(
    r"(?:my|our)(?: [\w'-]+){1,4}?(?:'s| is| are| was| were| has| have| had| can| will"
    r"| does| \w+ed"
    r"| \w+s \w)",
    re.I,
)


def hide_quotations(text: str) -> str:
    """Blanks what is quoted, so that its "I" isn't taken for the user.

    The length stays the same.
    """
    hidden = QUOTATION.sub(lambda match: '"' + "Q" * (len(match[0]) - 2) + '"', text)
    return hidden.replace("’", "'")


def _is_break(hidden: str, start: int, match: re.Match[str]) -> bool:
    if hidden[: match.start()].endswith((" as", " even as")):
        return False
    if match[0].strip().lower() != "and":
        return True
    after = hidden[match.end() :]
    if JOINT_SUBJECT.search(LEAD_IN.sub("", hidden[start : match.start()])):
        return False
    return not re.match(r"my|our", after, re.IGNORECASE) or bool(
        HAS_VERB_AFTER_OWNER.match(after)
    )


def clause_spans(hidden: str) -> list[tuple[int, int]]:
    """Where each clause starts and ends, in a sentence with quotations hidden."""
    spans = []
    start = 0
    for match in BREAK.finditer(hidden):
        if _is_break(hidden, start, match):
            spans.append((start, match.start()))
            start = match.end()
    spans.append((start, len(hidden)))
    trimmed = []
    for start, end in spans:
        lead = LEAD_IN.match(hidden[start:end])
        clause = hidden[start + (lead.end() if lead else 0) : end]
        start = end - len(clause.lstrip(" ,"))
        end = start + len(clause.lstrip(" ,").rstrip(" .!,"))
        if re.search(r"\w", hidden[start:end]):
            trimmed.append((start, end))
    return trimmed
