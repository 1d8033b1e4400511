"""English words that say something about a password, and so are not taken for one."""

import re

GRAMMAR = frozenset(
    """
    a about above across after again against ago all almost already also always am an
    and another any anybody anymore anyone anything anyway anywhere are around as at
    away back be because been before behind being below between beyond both but by can
    cannot could did do does doing done down during each either else elsewhere enough
    even ever every everyone everything everywhere few for forever from had has have he
    her here hers him his how however i if in indeed inside instead into is it its just
    kind kinda last least less like many may maybe me might mine more most much must my
    near neither never next no nobody none nor not nothing now nowhere of off often on
    once one only onto or other our ours out outside over past per perhaps please pls
    pretty quite rather same she should since so some somehow someone something
    sometimes somewhat somewhere soon sort still such than thanks that the their theirs
    them then there therefore these they this those though through thus till to today
    together tomorrow tonight too twice under unless until up upon us very via was way
    we well were what whatever when where whether which while who whose why will with
    within without would yes yesterday yet you your yours
    two three four five six seven eight nine ten twelve sixteen
    cant dont doesnt didnt isnt wasnt wont
    """.split()
)
# What a password can be, and the nouns that go with trouble about one.
DESCRIPTIONS = frozenset(
    """
    absent accurate acting adequate alright ancient awful awkward bad basic best better
    big blank blocked bogus broke broken buggy bust busy case changed characters cheap
    clear common complete complex compulsory correct corrupt crap crazy current dead
    decent default difficult digits dodgy due dumb duplicate easier easy empty error
    exact expired expiring failed failing failure fake false familiar faulty field fine
    flaky forgot forgotten forbidden free fresh frozen funny garbage gibberish given
    gone good great hard harder help hidden history idiotic illegal inaccurate
    inadequate incomplete incorrect insane insecure intact invalid issue junk kaput
    kept key known lame late lengthy letters link locked long longer lost lousy
    lowercase mandatory match message messy mismatch missing mixed necessary needed
    needs new nice nonsense null numbers numeric obscure obsolete odd ok okay old older
    open outdated overdue overkill page password pending perfect plain plaintext poor
    private problem public question random ready real recent required reset
    right risky robust rubbish safe safer screen secret secure sensitive sent set short
    shorter shown shit silly similar simple simpler slow small solid stale standard
    stolen strange strong stronger stuck stupid success sufficient taken temporary
    terrible text toast tough trash tricky trouble true unclear undefined unique unknown
    unnecessary unsafe unset unsure update uppercase urgent useless valid void weak
    weaker weird working worse worst written wrong
    bonkers bulletproof clunky cumbersome defunct fiddly gobbledygook haywire iffy
    inconvenient kaputt legit lousier mad nightmare nuts overlong rusty screwy shaky
    sketchy sound straightforward subpar superb suspect unreal useful wonky
    """.split()
)
ADJECTIVE_ENDING = re.compile(
    r"(?:.{2}ed|.{2}ing|.{3}ly|[ai]ble|.{2}ive|ous|ful|less|.{3}al|.{3}ic|.{3}[ae]nt"
    r"|.{3}[ao]ry|.{3}ish|proof|free)$"
)


def _parts(word: str) -> list[str]:
    return re.split(r"[-/]", word.lower())


def is_grammar(word: str) -> bool:
    return word.lower() in GRAMMAR or "'" in word


def is_listed(word: str) -> bool:
    """Whether the word, or a part of it as in "case-sensitive", is in the lists."""
    return any(is_grammar(part) or part in DESCRIPTIONS for part in _parts(word))


def describes(word: str) -> bool:
    """Whether the word is listed, or ends as adjectives and participles do."""
    return is_listed(word) or bool(ADJECTIVE_ENDING.search(word.lower()))
