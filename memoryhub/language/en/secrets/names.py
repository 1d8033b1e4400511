"""What people and programs call their secrets."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum

from memoryhub.language.view import lower_case, text_before


class Kind(StrEnum):
    """The kind of value that a name leads one to expect."""

    PHRASE = "phrase"
    WORD = "word"
    CODE = "code"
    KEY = "key"
    # "Token", "secret" and "pass" have everyday meanings too.
    VAGUE = "vague"


@dataclass(frozen=True)
class Name:
    """A secret's name where it stands in a text."""

    text: str
    kind: Kind
    start: int
    end: int


NAMES = {
    Kind.PHRASE: r"""
        pass[ _-]?phrase | (?:seed|recovery|secret|backup)[ _-]?(?:phrase|words)
        | mnemonic
    """,
    Kind.WORD: r"""
        pass[ _-]?word | passw(?:or)?d | passcode | pwd | pw | p/w | maiden[ _-]?name
        | (?:security|secret)[ _-]?(?:answer|word) | memorable[ ]word
        | answer[ ]to[ ](?:my|the)[ ]security[ ]question
        | passwort | kennwort | mot[ ]de[ ]passe | mdp | contrase[ñn]a | senha
        | wachtwoord | hasło | lösenord | şifrem? | пароль
    """,
    Kind.CODE: r"""
        pin(?:[ _-]?(?:code|number))? | puk | cv[vc]2? | otp | ssn
        | social[ _-]?security(?:[ _-]?number)?
        | (?:security|verification|recovery|backup|access|auth|authentication|2fa|mfa
            |otp|sms|login|one[ -]time|door|gate|alarm)[ _-]?code
        | code[ ]pin | código[ ]de[ ](?:verificación|seguridad) | пин(?:-код)?
    """,
    Kind.KEY: r"""
        (?:api|secret|private|access|secret[ _-]?access|licen[sc]e|product|ssh|signing
            |encryption)[ _-]?key
        | (?:client|api|app|webhook)[ _-]?secret
        | (?:access|auth|api|bearer|refresh|session)[ _-]?token
    """,
    Kind.VAGUE: r"token | secret | pass | clave",
}
UNSPACED_NAMES = "密码|密碼|验证码|パスワード|暗証番号|비밀번호"
# Lower case and no groups let the regex engine skip most of a text.
ANY_NAME = re.compile(
    rf"(?:{'|'.join(NAMES.values())}) (?![a-zа-я0-9]) | {UNSPACED_NAMES}", re.VERBOSE
)
NAME_BY_KIND = re.compile(
    "|".join(f"(?P<{kind}>{names})" for kind, names in NAMES.items()), re.VERBOSE
)
# A name may end an identifier, as in DB_PASSWORD, userPin and PGPASSWORD.
STARTS_A_NAME = re.compile(
    r"(?<![A-Za-z0-9])|(?<=[a-z])[A-Z]|(?<=[A-Za-z])(?i:password)|[^\x00-\u052f]"
)
# After these, a vague name means something harmless: "page token", "boarding pass".
HARMLESS_BEFORE = re.compile(
    r"(?:page|next|continuation|cursor|sync|pagination|idempotency|eos|bos|pad|stop"
    r"|boarding|season|day|bus|rail|ski|gym|parking|travel|guest|first|second)[ _-]?$",
    re.IGNORECASE,
)


def names_in(view: str) -> Iterator[Name]:
    for match in ANY_NAME.finditer(lower_case(view)):
        start, end = match.span()
        if not STARTS_A_NAME.match(view, start):
            continue
        by_kind = NAME_BY_KIND.fullmatch(match[0])
        kind = Kind(by_kind.lastgroup or "") if by_kind else Kind.WORD
        if kind is Kind.VAGUE and HARMLESS_BEFORE.search(text_before(view, start, 14)):
            continue
        yield Name(match[0], kind, start, end)
