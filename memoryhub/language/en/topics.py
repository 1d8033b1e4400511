"""The English words of each broad topic.

Topics tag facts, and link "my diet" to "I'm vegetarian".
"""

from memoryhub.language.en.stemming import stem

WORDS = {
    "identity": """
        name nickname surname age aged old born birthday pronouns nationality gender
    """,
    "contact": """
        email phone mobile address postcode zip contact
    """,
    "location": """
        live moved relocated home hometown city town country neighborhood apartment
        address located location based reside timezone
    """,
    "work": """
        work job career employer employed employee company occupation profession boss
        colleague coworker manager salary office retired freelance engineer developer
        designer teacher nurse doctor lawyer accountant analyst scientist consultant
        chef writer promoted hired startup business
    """,
    "education": """
        school university college degree study student graduated major phd bachelor
        diploma thesis course exam education
    """,
    "family": """
        family wife husband spouse partner girlfriend boyfriend married single divorced
        engaged son daughter child baby mother father parent sister brother sibling
        grandmother grandfather grandma grandpa aunt uncle cousin niece nephew
    """,
    "pets": """
        pet dog puppy cat kitten rabbit hamster parrot horse animal
    """,
    "food": """
        food diet dietary eat meal cook recipe restaurant cuisine breakfast lunch dinner
        snack drink beverage vegetarian vegan pescatarian halal kosher keto gluten
        lactose dairy meat fish seafood shellfish nuts peanuts eggs cheese pizza pasta
        sushi spicy fruit vegetables coffee tea wine beer
    """,
    "health": """
        health allergy intolerant medical medication medicine diagnosed diabetes
        diabetic asthma injury surgery therapy pregnant disability wheelchair illness
        disease migraine
    """,
    "travel": """
        travel trip vacation holiday visit flight fly airline hotel passport visa abroad
        aisle
    """,
    "transport": """
        car vehicle drive bike bicycle motorcycle commute bus truck
    """,
    "technology": """
        programming code coding software app framework library stack database editor ide
        laptop computer os ui interface theme mode font technology tech python
        javascript typescript java rust golang ruby php kotlin swift sql react vue
        angular svelte django flask rails node linux macos windows android ios iphone
        docker kubernetes aws postgres postgresql vim gmail outlook slack chrome firefox
    """,
    "language": """
        language speak fluent bilingual english spanish french german italian portuguese
        mandarin chinese japanese korean arabic hindi russian dutch
    """,
    "hobbies": """
        hobby pastime fun sport exercise gym yoga running hiking cycling swimming
        climbing football soccer tennis basketball golf chess gaming guitar piano
        painting photography gardening knitting dancing reading
    """,
    "media": """
        music band song album movie film series book novel author podcast genre jazz
    """,
    "money": """
        money budget income rent mortgage loan savings invest bank subscription
    """,
    "preference": """
        prefer preference favorite like love enjoy hate dislike
    """,
}

TOPIC_TERMS = {topic: frozenset(stem(words.split())) for topic, words in WORDS.items()}
