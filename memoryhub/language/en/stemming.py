"""English stop words, and the terms that words are stored as."""

import threading
from collections.abc import Iterable

import Stemmer

STOP_WORDS = frozenset(
    """
    a an the and or but if of at by for with about to from in on into over as is are was
    were be been being am do does did doing have has had having i me my mine myself we
    us our you your he him his she her it its they them their this that these those what
    whats which who whom whose when where why how will would can could should might s t
    d ll m re ve im don doesn didn isn there than then so some any not no up out please
    """.split()
)

# Forms that a suffix stemmer can't relate to their base word.
BASE_FORMS = dict(
    pair.split(":")
    for pair in """
    went:go gone:go bought:buy made:make took:take taken:take got:get gotten:get
    met:meet saw:see seen:see ran:run wrote:write written:write gave:give given:give
    began:begin begun:begin found:find felt:feel told:tell said:say ate:eat eaten:eat
    drove:drive driven:drive flew:fly flown:fly lost:lose taught:teach built:build
    sold:sell paid:pay sent:send spent:spend chose:choose chosen:choose drew:draw
    drawn:draw sang:sing came:come held:hold kept:keep broke:break broken:break
    spoke:speak grew:grow wore:wear drank:drink slept:sleep rode:ride swam:swim
    brought:bring caught:catch won:win children:child kids:child kid:child women:woman
    men:man feet:foot teeth:tooth mom:mother mum:mother dad:father favourite:favorite
    favourites:favorite fave:favorite fav:favorite colour:color colours:color pic:photo
    pics:photo picture:photo pictures:photo allergic:allergy
    """.split()
)

_local = threading.local()


def stem(found: Iterable[str]) -> list[str]:
    # A stemmer keeps state between calls, so each thread has its own.
    if not hasattr(_local, "stemmer"):
        _local.stemmer = Stemmer.Stemmer("english")
    base_forms = [BASE_FORMS.get(word, word) for word in found]
    return list(_local.stemmer.stemWords(base_forms))
