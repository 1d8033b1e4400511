"""The English wordings that tell one kind of clause from another."""

import re


def one_of(phrases: str) -> str:
    """Makes one pattern of several that are separated by commas."""
    alternatives = [" ".join(phrase.split()) for phrase in phrases.split(",")]
    return f"(?:{'|'.join(alternatives)})"


def cue(*alternatives: str) -> re.Pattern[str]:
    return re.compile("|".join(alternatives), re.IGNORECASE)


ADVERB = one_of(r"""
    \w+ly, just, also, still, now, already, always, never, not, so, very, quite, pretty,
    even, often, sometimes, a bit, a little, kind of, kinda, super, all, both
""")
ADVERBS = f"(?: {ADVERB})*"
WE = rf"^(?:i|we){ADVERBS}"
AM = (
    rf"^(?:im|{WE}(?:'m|'re| am| are| was| were| feel| felt|(?:'ve"
    rf"| have){ADVERBS} been)){ADVERBS}"
)
DO = (
    rf"{WE}(?:'ve| (?:have|had|do|did|can|could|cannot|(?:do|did|ca|could"
    rf"|have)n'?t))?{ADVERBS}"
)

AUXILIARY = one_of("""
    do, does, did, is, are, am, was, were, can, could, would, should, will, shall, may,
    have, has
""")
QUESTION = cue(
    r"^(?:what|who|whose|where|why|how|which (?:one|of|is the)|any)\b",
    rf"^when(?:'s| {AUXILIARY})\b",
    rf"^{AUXILIARY}(?:n't)? (?:i|you|we|it|there|that|this|these|those|they|my|the|he"
    r"|she)\b",
)
COMMAND_VERB = one_of("""
    please, pls, let'?s, let me, tell, give, show, help, write, make, find, list,
    explain, describe, suggest, recommend, create, send, book, cancel, change, convert,
    turn, check, add, remove, delete, update, set, remind, translate, summari[sz]e, fix,
    draft, plan, get, stop, keep, try, use, go, look, take, put, ignore, excuse, pardon,
    forgive, correct, bear with, walk, teach, rate, review, compare, calculate, solve,
    act, talk, speak, answer, reply, respond, treat, leave, be, skip, hold on, hang on,
    quiz, guess
""")
COMMAND = cue(rf"^(?:(?:just|now|don'?t) )?{COMMAND_VERB}\b")
# What follows a comma is addressed to the agent: "I'm still reading, bear with me".
THEN_COMMANDS = cue(rf", (?:so |and |but )?(?:just )?{COMMAND_VERB}\b.*")

SUPPOSING = one_of("""
    (?:what |even |only )?if, unless, suppose, supposing, imagine, pretend,
    assum(?:e|ing), say (?:that|i|we), let'?s (?:say|pretend|assume|imagine|suppose),
    hypothetically, in theory, were i, had i,
    in (?:my|this|the) (?:story|novel|dream|game|scene)
""")
HYPOTHETICAL = cue(rf"^{SUPPOSING}\b")
UNREAL = cue(
    rf"{WE}(?: wish| dreamt| dreamed| would(?:n't)?| could(?! not)| couldn't have)\b",
    rf"{WE}'d (?:be|have|never|probably)\b",
    r"\bif (?:i|we) (?:were|was|had|could|won|lived)\b",
    r"\b(?:just kidding|jk|only joking)\b",
)
HEDGE = cue(
    r"^(?:i (?:think|guess|believe|suppose|reckon|suspect)|i'm (?:pretty|fairly) sure"
    r"|maybe|perhaps|probably)"
    r"(?: that)? "
)
UNSURE = cue(r"\b(?:might|may be|maybe|probably|possibly|perhaps)\b")

SEEKING = one_of(r"""
    looking (?:for|to|into|at), wondering, curious, hoping, asking, searching, seeking,
    trying, interested in (?:\w+ing|the|th[aieo]\w+), calling,
    writing (?:to|about|because), reaching out, following up, open to, in need
""")
REQUEST = cue(
    rf"{AM} {SEEKING}\b",
    rf"{WE}(?: do| don'?t| will|'ll)?{ADVERBS} (?:need|needed|want|wanted|wanna|wonder"
    r"|require|hope)\b",
    rf"{WE}(?:'d| would){ADVERBS} (?:like|love|appreciate|prefer|rather)\b",
    rf"{WE} could use\b",
)
SERVICE_VERB = one_of("""
    chang, cancel, modify, book, rebook, add, remov, upgrad, downgrad, updat, return,
    exchang, reschedul, refund, mak(?:e|ing) (?:a|some) change
""")
# Something for the agent to do now. Its details are the ticket's, not the person's.
ERRAND = cue(rf"\bto (?:be )?{SERVICE_VERB}(?:e|ed|s)?\b")
MULLING = one_of("""
    thinking, considering, going to (?!the|a |an |my |(?-i:[A-Z])), gonna, about to,
    leaning, meaning, tempted, wanting,
    planning (?:on|to) (?:try|us|check|mak|add|start|look|giv|do)
""")
INTENTION = cue(
    rf"{WE}(?:'ll| will| won'?t| should| must| might| may| gotta|(?: have| had|'ve got"
    r"| got) to)\b",
    rf"{WE} can(?!'t| speak| play| swim| drive| cook| ride)\b",
    rf"{AM} {MULLING}",
)
PAST = (
    r"(?:\w\w+(?<!e)ed|went|took|made|met|won|quit|lost|found|got|bought|saw|had|spent"
    r"|grew|left)"
)
HAPPENED = cue(rf"\b(?:{PAST}|was|were|been)\b")
# Inside another clause: "the festival where I met Alex".
RECOLLECTION = cue(rf"\w (?:i|we)(?:'ve)?{ADVERBS} {PAST}\b")
ONGOING = cue(rf"{WE}(?:'ve| have){ADVERBS} been{ADVERBS} \w+ing\b")

REACTING = one_of("""
    sorry, glad, happy, sure, unsure, certain, afraid (?!of), excited, grateful,
    thankful, confused, lost, stuck, impressed, surprised, amazed, intrigued, pleased,
    satisfied, disappointed, concerned, worried, convinced, aware, kidding, joking,
    saying, talking, referring, listening(?! to), following, done, back, here, ready,
    fine, good, great, ok(?:ay)?, alright, all set, set, wrong, right, serious, sold,
    in$, out$, off$, with you, on it, looking forward, testing, checking, guessing,
    assuming, expecting, told, starting to, like
""")
MINDING = one_of("""
    think, thought, know, knew, see, understand, understood, agree, disagree,
    appreciate, apologi[sz]e, mean, meant, guess, suppose, believe, doubt, bet, hear,
    heard, say, said, asked, told you, mentioned, remember, recall, forgot, forget,
    mind, care, follow, wait, thank, owe you, confirm, accept, give up, insist, promise,
    swear, assume, expected, figured, misread, misunderstood, misspoke,
    take (?:it|that), stand corrected, decide, tell, help, noticed?,
    find (?:it|that|this), feel like, considered, realized?
""")
MANNERS = one_of(r"""
    bad, mistake, apologies, point, pleasure, thanks, guess, god, goodness, thoughts,
    fault, mind, brain, head, eyes, patience, turn, move, understanding, concern,
    train of thought, (?:\w+ )?(?:question|message|request|answer|problem|issue)s?
""")
# Small talk, unless it carries a name, a number or a date.
CHATTER = cue(
    rf"{AM} {REACTING}\b",
    rf"{DO} {MINDING}\b",
    rf"{DO} \w+(?: (?:to|at|on|with|about|of))? "
    + one_of("""
    it, that, them, those, these, this(?! (?:week|month|year|summer|morning)), how,
    what, both, all of, everything, nothing, anything, something, one$,
    the (?:first|second|third|last|other|same|sound|way|look|opening|ending|tone)
""")
    + r"\b",
)
OF_THE_CHAT = one_of("""
    your?, yourself, questions?, a clue, no idea, an idea, the idea, a favou?r, a typo,
    a look, a (?:second|minute|moment), repl(?:y|ies), responses?, answers?,
    explanations?, chat, conversation, prompt, paragraph, sentence, wording, bot,
    thread, keyboard, caps lock, autocorrect, by (?:accident|mistake), accidentally,
    the wrong, nothing else, anything else
""")
ABOUT_THE_CHAT = cue(
    rf"^(?:my|our) {MANNERS}\b",
    r"^(?:thanks?|thank you|cheers|sorry|sounds|good (?:morning|evening|night"
    r"|afternoon)|bye|goodbye)\b",
    rf"\b{OF_THE_CHAT}\b",
    r"\b(?:have|got|found|find|remember) (?:the|my|it) .{0,40}"
    r"\b(?:here|handy|on hand|with me|in front of me)$",
)

FAULT = one_of(r"""
    errors?, bugs?, exception, traceback, crash\w*, trouble,
    an? (?:\w+ )?(?:problem|issue), log ?in(?:to)?, sign in, click\w*, restarted,
    rebooted, refreshed, reinstalled, pasted, attached, uploaded, typed, pressed,
    fail(?:s|ing), frozen?, keeps? \w+ing,
    can'?t (?:find|see|get|open|access|seem|figure|reach|connect)
""")
FAILING_PART = one_of("""
    code, script, function, loop, query, build, tests?, screen, page, browser, internet,
    wi-?fi, connection, battery, order, package, file
""")
TROUBLE = cue(
    rf"\b{FAULT}\b",
    r"\b(?:not|isn't|doesn't|didn't|won't|stopped) (?:work|load|open|compil|start|run"
    r"|respond|connect)\w*\b"
    r"(?! (?:at|for|on|in|as)\b)",
    rf"^my (?:\w+ )?{FAILING_PART}\b(?! (?:number|id))",
)
MOOD = one_of(r"""
    tired, bored, hungry, thirsty, sleepy, exhausted, busy, late, cold, hot, sad, angry,
    upset, annoyed, frustrated, stressed, nervous, overwhelmed, restless, grumpy,
    impatient, distracted, relieved, speechless, baffled, puzzled, embarrassed,
    starving, freezing, better, down, well, awake, home$,
    in a (?:hurry|rush|meeting|\w+ mood),
    on (?:my way|hold|a break|the (?:bus|train|phone)), waiting, sitting, heading,
    leaving now, eating, having (?:a |some )?(?:\w+ )?(?:day|lunch|dinner|coffee|time),
    doing (?:well|fine|good|great|ok|all ?right), seeing, browsing, chilling
""")
FLEETING = cue(
    rf"{AM}(?: feeling| getting| running| half)?{ADVERBS} {MOOD}\b",
    r"\b(?:right now|at the moment|for now|be right back|just now|a headache"
    r"|woke up)\b",
    r"\ba (?:long|rough|good|bad|great|busy) (?:day|night|week)\b",
    rf"{WE}(?: have|'ve got| got) (?:\w+ )+?(?:minutes?|seconds?)$",
)

SETTING = one_of(r"""
    last, this, next, every, on, in, at, for, after, before, during, when, since, as,
    back, these, recently, lately, yesterday, today, currently, usually, normally, now,
    growing up, being, \w+ \w+ ago
""")
OWN_SUBJECT = cue(
    rf"^(?:{SETTING}\b[^,]{{0,50}}?,? )?(?P<core>(?:i|im|we|my|our|me and"
    r"|\w+ and i)\b.*)"
)
NAMING = cue(
    r"^(?:please |you can |just )?call me (?!back|at\b|on\b|when|if|later|tomorrow|a\b"
    r"|an\b)\w",
    r"^the name's \w",
    r"^(?:please )?(?:change|update) my (?:name|e-?mail|address|phone"
    r"|mobile)(?: address| number)? to \S",
)
# People drop the "I" from news: "Just moved to Porto!"
BARE_NEWS = cue(
    r"^(?:just|recently) (?:moved|relocated|started|got|bought|adopted|joined"
    r"|graduated|had|turned) "
)
INVOLVES_SELF = cue(r"\b(?:me|my|our|us|mine|i|we)\b")
MINE = cue(r"\b(?:my|our)\b")
IS_MINE = cue(
    r"^(?!th|here|it\b).*\b(?:is|are|was|ha(?:s|ve) (?:always )?been) my (?:favou?rite"
    r"|go-to|\w+$)"
)

STANDING_VERB = one_of("""
    like, love, enjoy, adore, prefer, hate, dislike, detest, stand, have, got, own,
    keep, work, live, grew, use, speak, study, teach, play, drive, ride, eat, drink,
    smoke, wear, run, manage, collect, write, read, watch, listen, practi[sc]e,
    volunteer, suffer, take, sell, rent, support, follow, train, cook, bake, paint,
    make, build, design, coach, commute, avoid, belong, identify, come from, used to
""")
HABIT = one_of("""
    usually, always, never, often, normally, typically, rarely, every, daily, weekly,
    lately, recently, favou?rite, any ?more, no longer, since,
    for (?:years|months|a while)
""")
# Signs that a statement with no name, number or known topic in it still lasts.
LASTING = cue(
    rf"{DO} {STANDING_VERB}\b",
    rf"{WE} can(?:'t|not)? swim\b",
    rf"{AM} (?!\w+ing\b)\w",
    rf"{AM} \w+ing (?:an?|my|our|to|for|on)\b",
    rf"{WE}(?:'ve| have| had) \w",
    rf"{WE} {PAST}\b",
    r"^(?:my|our|me and|\w+ and i)\b",
    rf"\b{HABIT}\b",
)
QUANTITY = cue(
    r"\d",
    r"\b(?:two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|twenty|thirty"
    r"|dozen|hundred|thousand)\b",
    r"\b(?:twice|(?:an?|every|each|per) (?:hour|day|week|month|year))\b",
)
PROPER_NOUN = re.compile(r"(?<=[ (])(?!(?:I|IDs?|OK|ASAP)\b)[a-z]?[A-Z][\w]+|\"Q+\"")
OWNED_THING = re.compile(
    r"\b[Mm]y (?:(?:new|favou?rite) [\w-]+|(?:[a-z-]+,? ){0,2}(?!I\b)(?:[a-z]?[A-Z]"
    r"|\d))[^,?]*"
)
