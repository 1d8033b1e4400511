"""Finds card numbers and secrets, which must never become memories."""

import re

DIGIT_RUN = re.compile(r"(?<![\w.-])\d(?:[ -]?\d){12,18}(?![\w-])")
KEY_SHAPES = re.compile(
    r"\b(?:(?:sk|pk|rk)[-_][\w-]{12,}|(?:gh[pousr]|github_pat|hf|mh|npm)_[\w-]{16,}|glpat-[\w-]{16,}"
    r"|xox[a-z]-[\w-]{10,}|A[KS]IA[A-Z0-9]{16}|AIza[\w-]{30,}|eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]{8,}"
    r"|\d{3}-\d{2}-\d{4}\b)|-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----[\w\s+/=]*(?:-----END [A-Z ]{1,40}-----)?"
)
SECRET_NAME = (
    r"pass(?:word|wd|code|phrase)|pwd|pin(?: code| number)?|cv[vc]|security (?:code|answer)|ssn"
    r"|social security(?: number)?|(?:api|secret|private|access|licen[sc]e|ssh)[ _-]?key|(?:client|api"
    r"|app) secret"
    r"|(?:access |auth |api |bearer )?token|(?:seed|recovery) (?:phrase|code)|(?:2fa|otp|verification"
    r"|door|alarm) code"
    r"|(?:credit |debit )?card number|passwort|kennwort|mot de passe|contraseña|senha|пароль"
)
NAMED_SECRET = re.compile(
    rf"(?:\b(?:{SECRET_NAME})(?! manager)(?: (?:for|to|on|at|of)(?: [^\s:=]{{1,40}}){{1,4}}?)?"
    r"(?:(?:['’]s| is(?: now)?| was| to| ist| est| es)\b:?| ?[:=])|(?:密码|パスワード)[是は:：]?)"
    # A few plain words that end the sentence are a passphrase.
    r"\s*(?P<value>[^\W\d_]+(?: [^\W\d_]+){1,23}(?=[.!]?$|[.!]\s)|\S+)",
    re.IGNORECASE,
)
CREDENTIALS = re.compile(
    r"\b(?:log-?in|credentials)(?: details)?(?: is| are|:) \S+ ?(?:/|:|and) ?(\S+)",
    re.I,
)
LOOSE_SECRET = re.compile(
    r"\b(?:pass(?:word|code|phrase)|pin) (?P<value>[^\s\d]{0,40}\d\S*)"
    r"|(?<!\S)(?P<before>\S{1,100}) (?:is|as) (?:my|the|our) (?:\w+ )?(?:pass(?:word|code|phrase)"
    r"|pin)\b(?! manager)",
    re.IGNORECASE,
)


def _passes_luhn(digits: str) -> bool:
    doubled = (
        sum(divmod(int(digit) * (1 + place % 2), 10))
        for place, digit in enumerate(reversed(digits))
    )
    return sum(doubled) % 10 == 0


def card_spans(text: str) -> list[tuple[int, int]]:
    return [
        match.span()
        for match in DIGIT_RUN.finditer(text)
        if _passes_luhn(re.sub(r"\D", "", match[0]))
    ]


def secret_spans(text: str) -> list[tuple[int, int]]:
    return [
        *(match.span() for match in KEY_SHAPES.finditer(text)),
        *(match.span(1) for match in CREDENTIALS.finditer(text)),
        *(match.span("value") for match in NAMED_SECRET.finditer(text)),
        *(
            match.span("value" if match["value"] else "before")
            for match in LOOSE_SECRET.finditer(text)
        ),
    ]


def holds_secret(text: str) -> bool:
    return bool(card_spans(text) or secret_spans(text))
