"""Decides whether an English clause states something lasting about the user."""

import re
from enum import Enum

from memoryhub.learning.candidates import Reason
from memoryhub.text.dates import RELATIVE_DATE
from memoryhub.text.terms import content_terms
from memoryhub.text.topics import topics


class Keep(Enum):
    SURELY = "surely"
    DOUBTFULLY = "doubtfully"


def _pattern(source: str) -> re.Pattern[str]:
    return re.compile(source.replace("\n    ", ""), re.IGNORECASE)


ADVERBS = (
    r"(?: (?:\w+ly|just|also|still|now|already|always|never|not|so|very|quite|pretty|even|often|sometimes"
    r"|a bit|a little|kind of|kinda|super|all|both))*"
)
WE = rf"^(?:i|we){ADVERBS}"
AM = rf"^(?:im|{WE}(?:'m|'re| am| are| was| were| feel| felt|(?:'ve| have){ADVERBS} been)){ADVERBS}"
DO = rf"{WE}(?:'ve| (?:have|had|do|did|can|could|cannot|(?:do|did|ca|could|have)n'?t))?{ADVERBS}"

QUESTION = _pattern(r"""^(?:what|who|whose|where|why|how|which (?:one|of|is the)|any\b
    |when(?:'s| is| are| do| did| does| will| should| can| was)
    |(?:do|does|did|is|are|am|was|were|can|could|would|should|will|shall|may|have|has)(?:n't)?\s
    (?:i|you|we|it|there|that|this|these|those|they|my|the|he|she)\b)""")
COMMAND = _pattern(r"""^(?:please|let'?s|let me|tell|give|show|help|write|make|find|list|explain|suggest
    |recommend|create
    |send|book|cancel|change|check|add|remove|delete|update|set|remind|translate|summari[sz]e|fix|draft
    |plan|get
    |stop|keep|try|use|go|look|take|put|ignore|excuse|pardon|forgive|correct|bear with|walk|teach|rate
    |review)\b""")
HYPOTHETICAL = _pattern(r"""^(?:(?:what |even |only )?if|unless|suppose|supposing|imagine|pretend|assum(?:e
    |ing)|say(?! )
    |say (?:that |i |we )|let'?s (?:say|pretend|assume|imagine|suppose)|hypothetically|in theory|were i|had i
    |for (?:example|instance)|in (?:my|this|the) (?:story|novel|dream|game))\b""")
UNREAL = _pattern(rf"""{WE}(?: wish| dreamt| dreamed| would(?:n't)?| could(?! not)|'d (?:be|have|never
    |probably))\b
    |\bif (?:i|we) (?:were|was|had|could|won|lived)\b|\b(?:just kidding|jk|only joking)\b""")
HEDGE = _pattern(r"""^(?:i (?:think|guess|believe|suppose|reckon|suspect)|i'm (?:pretty|fairly) sure|maybe
    |perhaps|probably)
    (?: that)? """)
UNSURE = _pattern(r"\b(?:might|may be|maybe|probably|possibly|perhaps)\b")
REQUEST = _pattern(rf"""{AM} (?:looking (?:for|to|into|at)|wondering|curious|hoping|asking|searching
    |seeking|trying
    |interested in (?:\w+ing|the|th[aieo]\w+)|calling|writing (?:to|about|because)|reaching out
    |following up|open to|in need)\b
    |{WE}(?: do| don'?t| will|'ll)?{ADVERBS} (?:need|needed|want|wanted|wanna|wonder|require|hope)\b
    |{WE}(?:'d| would){ADVERBS} (?:like|love|appreciate|prefer|rather)\b|{WE} could use\b""")
INTENTION = _pattern(rf"""{WE}(?:'ll| will| won'?t| should| must| might| may| gotta|(?: have| had|'ve got
    | got) to| can(?!'t| speak| play))\b
    |{AM} (?:thinking|considering|going to (?!the|a |an |my |(?-i:[A-Z]))|gonna|about to|leaning|meaning
    |tempted|wanting
    |planning (?:on|to) (?:try|us|check|mak|add|start|look|giv|do))""")
CHATTER = _pattern(rf"""{AM} (?:sorry|glad|happy|sure|unsure|certain|afraid (?!of)|excited|grateful
    |thankful|confused|lost|stuck
    |impressed|surprised|amazed|intrigued|pleased|satisfied|disappointed|concerned|worried|convinced|aware
    |kidding|joking|saying
    |talking|referring|listening(?! to)|following|done|back|here|ready|fine|good|great|ok(?:ay)?|alright
    |all set|set|wrong|right
    |serious|sold|in$|out$|off$|with you|on it|looking forward|testing|checking|guessing|assuming|expecting
    |told|starting to|like)\b
    |{DO} (?:think|thought|know|knew|see|understand|understood|agree|disagree|appreciate|apologi[sz]e|mean
    |meant|guess
    |suppose|believe|doubt|bet|hear|heard|say|said|asked|told you|mentioned|remember|recall|forgot|forget
    |mind|care|follow|wait
    |thank|owe you|confirm|accept|give up|insist|promise|swear|assume|expected|figured|misread
    |misunderstood|misspoke
    |take (?:it|that)|stand corrected|decide|tell|help|noticed?|find (?:it|that|this)|feel like|considered
    |realized?)\b
    |^(?:my|our) (?:bad|mistake|apologies|point|pleasure|thanks|guess|god|goodness|thoughts|fault|mind
    |understanding|concern
    |(?:\w+ )?(?:question|message|request|answer|problem|issue)s?)\b
    |^(?:thanks?|thank you|cheers|sorry|sounds|good (?:morning|evening|night|afternoon)|bye|goodbye)\b
    |\byour?\b|\b(?:questions?|a clue|no idea|an idea|the idea|a favou?r|a typo|a look|a (?:second|minute
    |moment))\b""")
# The clause ends in, or turns on, something that only this conversation can identify.
POINTS_BACK = _pattern(rf"""{DO} \w+(?: (?:to|at|on|with|about|of))? (?:it|that|them|those|these
    |this(?! (?:week|month|year|summer|morning))
    |how|what|both|all of|everything|nothing|anything|something|one$|the (?:first|second|third|last|other
    |same|sound|way|look))\b""")
TROUBLE = _pattern(r"""\b(?:errors?|bugs?|exception|traceback|crash\w*|trouble|an? (?:\w+ )?(?:problem
    |issue)|log ?in(?:to)?|sign in
    |(?:not|isn't|doesn't|didn't|won't|stopped) (?:work|load|open|compil|start|run|respond
    |connect)\w*(?! (?:at|for|on|in|as)\b)
    |click\w*|restarted|rebooted|refreshed|reinstalled|pasted|attached|uploaded|typed|pressed|fail(?:s|ing)
    |frozen?|keeps? \w+ing
    |can'?t (?:find|see|get|open|access|seem|figure|reach|connect))\b
    |^my (?:\w+ )?(?:code|script|function|query|build|tests?|screen|page|browser|internet|wi-?fi|connection
    |battery|order|package|file)\b(?! (?:number|id))""")
FLEETING = _pattern(rf"""{AM} (?:(?:feeling|getting|running) )?{ADVERBS} ?(?:tired|bored|hungry|thirsty
    |sleepy|exhausted|busy|late|cold|hot
    |sad|angry|upset|annoyed|frustrated|stressed|nervous|overwhelmed|starving|freezing|better|down|well
    |awake|home$|in a (?:hurry|rush|meeting)
    |on (?:my way|hold|the (?:bus|train|phone))|waiting|sitting|heading|leaving now|eating|having (?:a\s
    |some )?(?:\w+ )?(?:day|lunch|dinner|coffee|time)
    |doing (?:well|fine|good|great|ok)|seeing|browsing|chilling)\b
    |\b(?:right now|at the moment|for now|be right back|a (?:long|rough|good|bad|great|busy) (?:day|night
    |week)|a headache|woke up)\b""")
OWN_SUBJECT = _pattern(r"""^(?:(?:last|this|next|every|on|in|at|for|after|before|during|when|since|as|back
    |these|recently|lately|yesterday
    |today|currently|usually|normally|now|growing up|being|\w+ \w+ ago)\b[^,]{0,50}?,? )?(?P<core>(?:i|im
    |we|my|our|me and)\b.*)""")
NAMING = _pattern(
    r"^(?:(?:please |you can |just )?call me (?!back|at\b|on\b|when|if|later|tomorrow|a\b|an\b)"
    r"|the name's )\w"
)
INVOLVES_SELF = _pattern(r"\b(?:me|my|our|us|mine|i)\b")
PEOPLE = _pattern(
    r"\b(?:friends?|colleagues?|coworkers?|boss|manager|neighbou?rs?|roommate|doctor|landlord)\b"
)
QUANTITY = _pattern(r"""\d|\b(?:two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|twenty|thirty
    |dozen|hundred|thousand|twice
    |(?:an?|every|each|per) (?:hour|day|week|month|year))\b""")
PROPER_NOUN = re.compile(r"(?<=[ (])(?!I\b)[a-z]?[A-Z][\w]+|\"Q+\"")
OWNED_THING = re.compile(
    r"\b[Mm]y (?:(?:new|favou?rite) [\w-]+|(?:[a-z-]+,? ){0,2}(?!I\b)(?:[a-z]?[A-Z]|\d))[^,?]*"
)


def is_specific(clause: str) -> bool:
    return bool(QUANTITY.search(clause) or PROPER_NOUN.search(clause) or RELATIVE_DATE.search(clause))


def _judge_statement(core: str, clause: str) -> Keep | Reason:
    if UNREAL.search(core) and not REQUEST.search(core):
        return Reason.HYPOTHETICAL
    if REQUEST.search(core):
        return Reason.REQUEST
    if CHATTER.search(core) or (POINTS_BACK.search(core) and not is_specific(clause)):
        return Reason.SMALL_TALK
    if TROUBLE.search(core):
        return Reason.PASSING
    lasting_topic = bool({"work", "location", "education", "health", "family", "media"} & set(topics(core)))
    if FLEETING.search(core) and not (lasting_topic and re.search("right now|at the moment|for now", core)):
        return Reason.PASSING
    if INTENTION.search(core):
        dated = RELATIVE_DATE.search(clause) and PROPER_NOUN.search(clause)
        return Keep.DOUBTFULLY if dated or (lasting_topic and is_specific(clause)) else Reason.PASSING
    terms = content_terms(core)
    if not terms or (
        len(terms) == 1 and not re.match(rf"{AM} \w|{DO} an? \w|{DO} \w+s\b|{WE} don't \w+$", core, re.I)
    ):
        return Reason.SMALL_TALK
    return Keep.DOUBTFULLY if UNSURE.search(core) else Keep.SURELY


def judge(clause: str) -> Keep | Reason:
    """`clause` has its quotations hidden."""
    if NAMING.match(clause):
        return Keep.SURELY
    if HYPOTHETICAL.match(clause):
        return Reason.HYPOTHETICAL
    if QUESTION.match(clause) or clause.endswith(("?", "？")):
        return Reason.QUESTION
    if hedge := HEDGE.match(clause):
        return Keep.DOUBTFULLY if isinstance(verdict := judge(clause[hedge.end() :]), Keep) else verdict
    if subject := OWN_SUBJECT.match(clause):
        return _judge_statement(subject["core"], clause)
    if COMMAND.match(clause):
        return Reason.REQUEST
    if CHATTER.search(clause):
        return Reason.SMALL_TALK
    if INVOLVES_SELF.search(clause) and not TROUBLE.search(clause):
        if re.search(r"\b(?:is|are) my (?:favou?rite|\w+$)", clause) and not re.match(
            "(?i)th|here|it", clause
        ):
            return Keep.SURELY
        if is_specific(clause) and not re.search(
            r"\bI(?:'ll|'d| will| would| can| should| need| want)\b", clause
        ):
            return Keep.SURELY if QUANTITY.search(clause) else Keep.DOUBTFULLY
    return Reason.QUOTED if '"Q' in clause else Reason.NOT_PERSONAL
