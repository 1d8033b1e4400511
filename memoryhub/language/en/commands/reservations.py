"""What keeps "forget" from being an order: if, later, not, or a question."""

import re

from memoryhub.language.en.extractor.clauses import QUOTATION

LONGEST_READ = 2000


def _pattern(source: str) -> re.Pattern[str]:
    return re.compile(source, re.IGNORECASE | re.VERBOSE)


SOFTENERS = r"""
    (?:(?:please|pls|plz|kindly|and|also|oh|ok(?:ay)?|hey|hi|hello|now|just|so|actually
        |btw|by\ the\ way|thanks|thank\ you|yes|yeah|sorry|go\ ahead\ and|por\ favor
        |bitte|s'il\ (?:te|vous)\ plaît|per\ favore|пожалуйста)\b[\s,:!.-]*)*+
"""
# "Can you" asks for a thing to be done. "Will you" asks what will happen.
REQUEST = r"""
    (?: (?P<asking>(?:can|could)\ (?:you|u)\ (?:possibly\ )?)
      | (?P<foretelling>(?:will|would)\ (?:you|u)\ )
      | (?:would|do)\ you\ mind\ | would\ you\ be\ so\ kind\ as\ to[ ]
      | (?:i|we)(?:'d|\ would)?\ (?:want|need|like)\ (?:for\ )?you\ to[ ]
      | i(?:'m|\ am)\ asking\ you\ to[ ]
      | you\ (?:can|may|should|must|need\ to)\  )?
"""
PLEASE = _pattern(
    r"\b(?:please|pls|plz|kindly)\b(?!\ (?:tell|let|confirm|answer|explain|say|be)\b)"
)
# These have the form of a condition or a question, and are only good manners.
COURTESY = _pattern(
    r"""
    ,?\ ?\b(?:
        if\ (?:you\ (?:can|could|would|will|don't\ mind)|possible|that's\ ok(?:ay)?)
        (?=[,.!?]|$|\ please)
      | when\ you\ (?:can|get\ a\ chance|have\ a\ moment)(?=[,.!?]|$|\ please)
      | as\ soon\ as\ (?:possible|you\ can) | once\ and\ for\ all )
    | ,\ (?:ok(?:ay)?|will\ you|would\ you|can\ you|could\ you)\?$
    """
)
_CONDITION_WORDS = r"""
    if | unless | in\ case | provided | providing | assuming | suppos(?:e|ing)
    | imagine | hypothetically | (?:as|so)\ (?:long|soon)\ as | on\ condition
    | in\ the\ event | should\ (?:i|we|my|you|it|anyone) | whenever | until | till
    | the\ (?:moment|minute|day)\ (?:i|we|my)
"""
CONDITION = _pattern(
    rf"""
    \b(?: {_CONDITION_WORDS}
      | (?<!forget\ )(?<!about\ )when | (?<!i\ )once | (?:after|before|upon)(?=\ \w)
      | afterwards )\b
    """
)
LATER = _pattern(
    r"""
    \b(?: later | tomorrow | tonight | eventually | some\ ?day | one\ day | soon
      | not\ (?:just\ |right\ )?(?:yet|now|today) | next\ \w+ | at\ some\ point
      | (?:in|within)\ (?:\w+\ ){1,3}(?:minute|hour|day|week|month|year)s?
      | (?:at|by)\ (?:the\ end|midnight|noon|\d\d?(?::\d\d|\ ?[ap]m))
      | this\ (?:evening|afternoon|weekend) | in\ (?:the\ )?future | in\ 20[2-9]\d
      | (?:on|by|from)\ (?:\w+day|the\ \d\d?(?:st|nd|rd|th)|\d\d?[\ /.-]\w+)
      | (?:on|by|in|from)\ (?:january|february|march|april|may|june|july|august
          |september|october|november|december)
      | for\ (?:now|a\ (?:moment|second|sec|minute|while|bit)|the\ moment)
      | temporarily | (?:every|each)\ (?:time|day|night|week|month) )\b
    """
)
FOREIGN_RESERVATION = _pattern(
    r"""
    \b(?: si | s'ils?(?!\ (?:te|vous)\ pla) | se | caso | cuando | quando | quand
      | lorsque | dès | wenn | falls | sobald | sofern | nachdem | bevor | qualora
      | appena | если | когда | после | mañana | demain | morgen | domani | amanhã
      | завтра | luego | después | tarde | tard | après | später | nächste\w* | dopo
      | tardi | depois | потом | позже | через | próxim\w+ | prochaine? | prossim\w
      | (?:en|dans|in|tra|fra|em)\ \w+\ (?:d[ií]as|jours|tagen|giorni|semanas?|semaines?
          |wochen?|mes|meses|mois|monat\w*)
      | no | nunca | jamás | pas | jamais | ne | nicht | nie | niemals | kein\w* | non
      | mai | não | не | никогда | ли
      | excepto | menos | salvo | sauf | außer | tranne | exceto | кроме )\b
    | 如果 | 要是 | 假如 | 的话 | 的話 | 以后 | 以後 | 之后 | 之後 | 时候 | 明天 | 除了
    | 不要 | 别 | 別 | 不能 | 吗 | 嗎 | 怎么 | 怎麼 | 会不会 | 是否
    """
)
# A sentence that takes back, or puts off, the one before it.
SECOND_THOUGHT = _pattern(
    rf"""
    \W*
    (?:(?:but|well|actually|oh|ok|hmm|i\ mean|that\ is|do\ (?:it|that|this|so))\b\W*)*
    (?: (?:just\ |only\ |i'm\ |i\ was\ )*(?:kidding|joking|jk)\b | never\ ?mind
      | (?:no|nope|wait|don't|do\ not)(?:[,.!]|$|\ wait|\ don't|\ do\ (?:it|that))
      | not\ (?:yet|now|really|until|before) | scratch\ that | cancel\ that | keep\ it
      | (?:i|you|he|she|they|it)\ (?:said|says|typed|wrote)\W*$
      | on\ second\ thought | i\ take\ (?:it|that)\ back | except\b | apart\ from
      | only\ (?:if|when|after|once) | (?:that|this)(?:'s|\ is|\ was)\ what
      | (?:{_CONDITION_WORDS}|when|once|after)\b[^,?]*$
      | (?:tomorrow|later|next\ \w+)\W*$
      | (?:what\ (?:would|does|happens)|would\ that|does\ that\ work|is\ that\ (?:a|how)
          )\b )
    """
)
# A sentence that makes the next one a supposition, a quotation or its own second half.
SETS_A_SCENE = _pattern(
    rf"""
      ^\W*(?:suppos(?:e|ing)|imagine|what\ if|let's\ say|say\ i|hypothetically)\b
    | ^\W*(?:{_CONDITION_WORDS}|when|once|after)\b(?:[^,]*|.*[^.!?])$
    | (?:\b(?:you|to|not|never|don't|ever|i|say|said|type|typed)|[:：])$
    | ^(?!\W*(?:hi|hello|hey|dear|thanks|ok)\b).*[,，]$
    """
)


def spoken(sentence: str) -> str:
    """The sentence with plain apostrophes and spaces, and without mere courtesies."""
    plain = " ".join(sentence[:LONGEST_READ].replace("’", "'").split())
    return COURTESY.sub("", plain)


def outside_quotations(said: list[str]) -> list[str]:
    """The sentences with every quotation blanked, even one that spans several."""
    text = "\n".join(sentence[:LONGEST_READ] for sentence in said)
    for pattern in (QUOTATION, re.compile(r"[«„「][^«»„“「」]{1,600}[»“」]")):
        text = pattern.sub(lambda match: re.sub(r"[^\n]", '"', match[0]), text)
    return text.split("\n")


def is_held_back_by_neighbours(said: list[str], position: int) -> bool:
    """Whether the sentence before or after makes this one less than an order."""
    if position > 0 and SETS_A_SCENE.search(spoken(said[position - 1])):
        return True
    following = said[position + 1 : position + 2]
    return any(SECOND_THOUGHT.match(spoken(sentence)) for sentence in following)
