"""Cuts an English sentence into clauses that can each be judged alone."""

import re

QUOTATION = re.compile(
    r"\"[^\"]{1,600}\"|“[^”]{1,600}”|(?<!\w)['‘](?:[^'‘’]"
    r"|(?<=\w)['’](?=\w)){1,600}['’](?!\w)|`[^`]{1,600}`"
)
SUBJECT = r"(?:i|im|ive|we|my|our)\b"
BACK_REFERENCE = r"(?:it|its|he|hes|she|shes|they|that|this|which|there)\b"
ASKING = (
    r"(?:(?:can|could|would|will|do|did|are|have) you|(?:can|could|should|do|am) i"
    r"|is (?:there|it|that|this)"
    r"|are there|does|what|whats|where (?:can|should|do|is|are)|how|any|please"
    r"|remember when)\b"
)
BREAK = re.compile(
    r",? and (?=(?:was|am) (?:wondering|hoping|curious)|(?:wanted|want|need"
    r"|would like) )|"
    rf" [-–—] |[—;]|: (?={SUBJECT})"
    r"|,? (?:and|but|so|though|although|yet) (?:also |now |then |since "
    rf"|lately |anyway,? |btw,? |by the way,? )?(?={SUBJECT}"
    rf"|{BACK_REFERENCE}|{ASKING})"
    r"|,? (?:especially |maybe |mainly )?(?:because|since(?= (?:i|we)(?:'m|'re|'ve"
    r"| am| are| have"
    rf"| don't))|(?<!such )as(?= i'm| i am| i have)"
    rf"|considering(?: that)?|given that) (?={SUBJECT}|{BACK_REFERENCE})"
    r"|,? (?:and|but) (?=the (?:\w+ ){1,4}(?:is|was) )"
    r"|, (?:so (?!many|much|far|long)|(?:and|but) (?=if\b))"
    rf"|,? (?:oh and|anyways?|btw|by the way|fyi),? (?={SUBJECT})"
    rf"|, (?:since |as )?(?=(?:i|im|ive|we|it|its|which|they're|he's|she's)\b"
    rf"|my \w+ (?:is|are|was|has|said|(?:end|start|work|live)s)\b|{ASKING})",
    re.IGNORECASE,
)
LEAD_IN = re.compile(
    r"^(?:\W*(?:(?:by the way|btw|fyi|also|and|but|so|oh|ah|well|ok(?:ay)?|yes|yeah"
    r"|yep|sure|actually"
    r"|anyways?|plus|hi(?: there)?"
    r"|hello|hey|honestly|to be honest|just so you know|for (?:context|example"
    r"|instance)"
    r"|(?:it )?turns out(?: that)?|for the record|in fact"
    r"|speaking of [^,]{1,50},"
    r"|unfortunately|luckily|sadly|since|because|update|correction|good news|guess what"
    r"|i (?:just )?(?:realized|realised"
    r"|remembered|forgot to (?:say|mention)|should (?:say|mention))(?: that)?"
    r"|(?:as|like) i (?:already )?(?:said|mentioned|told you)(?: before| earlier)?"
    r"|i(?:'ve| have)? (?:already |just )?told you(?: already| before| twice)?"
    rf"(?: that)?(?=,? {SUBJECT})"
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
# Where a new statement may begin in a sentence that has no punctuation.
RUN_ON = re.compile(
    r" (?:(?:also|oh|ok|plus) )?(?=(?P<being>i'?m|i am|my \w+(?: \w+)? is)\b|i [a-z]"
    r"|i've |ive |(?:can|could) (?:you|u) )",
    re.IGNORECASE,
)
# What follows these is someone's view, or a fear.
REPORTS = re.compile(
    r"\b(?:(?:think|believe|reckon|suppose|suspect|assume|imagine|pretend|insist|claim"
    r"|show|state|dream|fear|wish|hope|say|joke|lie)(?:s|e?d|t|ing)?|thought|said"
    r"|(?:told|tells?|telling)(?! you\b)(?: \w+){1,2}"
    r"|scared|afraid|worried|rumou?r)(?: that)?$",
    re.IGNORECASE,
)
# After these, what follows is part of the same statement.
EMBEDS = re.compile(
    r"\b(?:that|if|when|whenever|while|where|what|which|who|how|why|whether|as|than"
    r"|like|and|or|but|so|because|cause|cos|since|until|till|unless|before|after|once"
    r"|though|although|guess|know|knew|sure|feel|means?|realized|realised"
    r"|tells? you|told you|do|did|am|can|could|should|would|will|have|was|maybe|perhaps"
    r"|probably|now|then|\w+ly|\w+thing|all|time|not|of|for|to|in|on|at|with|about"
    r"|is|today|yesterday|(?:last|this|next) \w+|ago|sometimes)$",
    re.IGNORECASE,
)
# "the bike I bought": a clause about the noun before it.
ENDS_IN_NOUN = re.compile(
    r"\b(?:the|an?|this|that|these|those|some|any|every|one)(?: \S+){0,2}$",
    re.IGNORECASE,
)
# "A book like Emma, which I read in May?" The question's aside needs both halves.
TOLD_IN_A_QUESTION = re.compile(r"which (?:I|i|we|was|took|cost)\b[^,]*$")
LOOK_BACK = 60


def hide_quotations(text: str) -> str:
    """Blanks what is quoted, so that its "I" isn't taken for the user.

    The length stays the same.
    """
    hidden = QUOTATION.sub(lambda match: '"' + "Q" * (len(match[0]) - 2) + '"', text)
    return hidden.replace("’", "'")


def _is_break(hidden: str, start: int, match: re.Match[str]) -> bool:
    if hidden[: match.start()].endswith((" as", " even as")):
        return False
    if hidden.endswith("?") and TOLD_IN_A_QUESTION.match(hidden, match.end()):
        return False
    if match[0].strip().lower() != "and":
        return True
    after = hidden[match.end() :]
    if JOINT_SUBJECT.search(LEAD_IN.sub("", hidden[start : match.start()])):
        return False
    return not re.match(r"my|our", after, re.IGNORECASE) or bool(
        HAS_VERB_AFTER_OWNER.match(after)
    )


def _cut_run_on(hidden: str, start: int, end: int) -> list[tuple[int, int]]:
    """Cuts a stretch before each new subject: "im ana i live in hull"."""
    spans = []
    for match in RUN_ON.finditer(hidden, start, end):
        before = hidden[max(start, match.start() - LOOK_BACK) : match.start()]
        is_relative = not match["being"] and ENDS_IN_NOUN.search(before)
        is_embedded = EMBEDS.search(before) or REPORTS.search(before)
        if " " in before.strip() and not is_relative and not is_embedded:
            spans.append((start, match.start()))
            start = match.end()
    return [*spans, (start, end)]


def _is_run_on(hidden: str) -> bool:
    """Whether it was typed without care for punctuation or capitals."""
    is_bare = "," not in hidden and not hidden.endswith((".", "!", "?"))
    return is_bare or bool(re.search(r"\b(?:i|im)\b(?!\.)", hidden))


def clause_spans(hidden: str) -> list[tuple[int, int]]:
    """Where each clause starts and ends, in a sentence with quotations hidden."""
    spans = []
    start = 0
    for match in BREAK.finditer(hidden):
        if _is_break(hidden, start, match):
            spans.append((start, match.start()))
            start = match.end()
    spans.append((start, len(hidden)))
    if _is_run_on(hidden):
        spans = [part for span in spans for part in _cut_run_on(hidden, *span)]
    trimmed = []
    for start, end in spans:
        lead = LEAD_IN.match(hidden[start:end])
        clause = hidden[start + (lead.end() if lead else 0) : end]
        start = end - len(clause.lstrip(" ,"))
        end = start + len(clause.lstrip(" ,").rstrip(" .!,"))
        if re.search(r"\w", hidden[start:end]):
            trimmed.append((start, end))
    return trimmed
