import pytest

from memoryhub.conversations.models import Passage
from memoryhub.pipeline.embedding import catch_up_batch, progress
from memoryhub.providers.embeddings.embedder import embedder
from tests.clients import assistant, user


def test_a_user_gets_their_own_rows_among_many_nearer_ones(api):
    api.append(
        "crowd",
        *(user(f"I love pizza {n}") for n in range(300)),
        user_id="bob",
        learn=False,
    )
    mine = [f"Note number {n} on gardening" for n in range(20)]
    api.append("mine", *map(user, mine), learn=False)
    assert sorted(api.search("I love pizza", limit=50, min_score=0)) == sorted(mine)


@pytest.fixture
def tea_hits(api):
    api.remember("I like green tea")
    api.remember("I like tea")
    api.remember("I like tea with milk and tea cakes")
    return api.post("search", query="I like tea", user_id="ann")["results"]


def test_exact_text_ranks_first(tea_hits):
    assert tea_hits[0]["content"] == "I like tea"
    assert tea_hits[0]["score"] == 1


def test_a_hit_shows_the_parts_of_its_score(tea_hits):
    assert {"similarity", "keyword"} <= tea_hits[1]["signals"].keys()


def test_hits_come_best_first(tea_hits):
    scores = [hit["score"] for hit in tea_hits]
    assert scores == sorted(scores, reverse=True)


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("我住在北京朝阳区", "北京"),
        ("We met in Zürich", "zurich"),
        ("Please check order AB-88213, which is late", "88213"),
        ("I write c++ at work", 'c++ & (x: "'),
        (
            "Lorem ipsum dolor. " * 400 + "The spare key is under the gnome.",
            "Where is the spare key?",
        ),
        ("My puppy chewed the sofa", "dog damaged furniture"),
    ],
    ids=lambda value: value[-20:],
)
def test_it_is_found_as_a_message_and_as_a_memory(api, text, query):
    api.append("s", user("Something unrelated about taxes"), user(text), learn=False)
    api.remember(text)
    assert api.search(query, kinds=["message"])[0] == text
    assert api.search(query, kinds=["memory"])[0] == text


@pytest.mark.parametrize("query", ["quantum chromodynamics", "NOT OR *", "???"])
def test_nothing_relevant_means_no_results(api, query):
    api.append("s", user("I live in Oslo"), assistant("That is a fine city"))
    assert api.search(query) == []


def test_a_least_score_of_zero_returns_the_irrelevant_too(api):
    api.append("s", user("I live in Oslo"), assistant("That is a fine city"))
    assert len(api.search("quantum chromodynamics", min_score=0)) == 3


def test_a_mention_in_passing_is_found_by_its_topic(api):
    said = "I need to get home early because my dog has been alone in the flat all day"
    api.append(
        "s",
        user(said),
        user("I have to file the quarterly tax return by Friday"),
        learn=False,
    )
    assert api.search("Do I have any pets?") == [said]


def test_every_word_of_a_long_query_counts(api):
    api.append(
        "s",
        user("The kettle is broken"),
        user("My passport is in the drawer"),
        learn=False,
    )
    query = " ".join(f"word{number}" for number in range(20)) + " passport"
    best = api.post("search", query=query, user_id="ann", min_score=0)["results"][0]
    assert best["content"] == "My passport is in the drawer"
    assert best["signals"]["coverage"] == round(1 / 21, 3)


def test_an_answer_is_found_by_its_question(api):
    api.append(
        "s",
        user("Nice weather"),
        assistant("When did you adopt the parrot?"),
        user("Back in March"),
        learn=False,
    )
    assert "Back in March" in api.search("When did I adopt my parrot?")


@pytest.fixture
def _shared_and_own_tea(api):
    api.remember("Tea is served at four", None)
    api.remember("I like tea", tags=["taste"])


@pytest.mark.usefixtures("_shared_and_own_tea")
@pytest.mark.parametrize("user_id", [None, "stranger"])
def test_without_a_known_user_only_shared_memories_are_found(api, user_id):
    assert api.search("tea", user_id) == ["Tea is served at four"]


@pytest.mark.usefixtures("_shared_and_own_tea")
def test_a_tag_narrows_the_search(api):
    assert api.search("tea", tags=["taste"]) == ["I like tea"]


@pytest.fixture
def _new_embedding_model(api, settings, model_server):
    """Seventy messages and a memory, all embedded by the model before this one."""
    api.append("s", *(user(f"Parcel {n} went to Oslo") for n in range(70)), learn=False)
    api.remember("I live in Oslo")
    settings.MEMORYHUB_EMBEDDING_MODEL = "tiny"
    settings.MEMORYHUB_EMBEDDING_URL = model_server.url


def count_found_by_meaning(api):
    hits = api.post("search", query="Oslo", user_id="ann", limit=100)["results"]
    assert len(hits) == 71
    return sum("similarity" in hit["signals"] for hit in hits)


@pytest.mark.usefixtures("_new_embedding_model")
def test_a_new_embedding_model_serves_keywords_at_first(api):
    assert count_found_by_meaning(api) == 0
    assert progress().percent == 0


@pytest.mark.usefixtures("_new_embedding_model")
def test_a_new_embedding_model_catches_up_batch_by_batch(api):
    assert count_found_by_meaning(api) == 0
    assert catch_up_batch() == 65
    assert count_found_by_meaning(api) == 65
    while catch_up_batch():
        pass
    assert count_found_by_meaning(api) == 71
    assert progress().percent == 100
    models = Passage.objects.values_list("embedding_model", flat=True)
    assert set(models) == {embedder().label}


def test_a_failed_embedding_model_leaves_keywords_and_a_warning(
    api, settings, tmp_path
):
    settings.MEMORYHUB_EMBEDDING_MODEL = str(tmp_path)
    api.chat("My puppy is called Rex")
    answer = api.chat("What is my puppy called?")
    assert "Rex" in answer["reply"]
    assert "keywords only" in answer["warnings"][0]


def test_what_a_failed_embedding_model_missed_is_embedded_later(
    api, settings, tmp_path
):
    working = settings.MEMORYHUB_EMBEDDING_MODEL
    settings.MEMORYHUB_EMBEDDING_MODEL = str(tmp_path)
    api.chat("My puppy is called Rex")
    settings.MEMORYHUB_EMBEDDING_MODEL = working
    assert catch_up_batch()
    assert api.search("dog's name", kinds=["memory"]) == ["My puppy is called Rex"]


def test_the_message_that_holds_the_word_outranks_its_newsier_neighbours(api):
    said = [
        "I went to Lisbon with Maria for my sister's wedding",
        "ok",
        "Ref 88213?",
        "My brother Tom sails",
    ]
    api.append("s", *map(user, said), learn=False)
    assert api.search("88213", min_score=0)[0] == "Ref 88213?"


def test_the_first_telling_outranks_a_remark_that_repeats_it(api):
    api.append(
        "one",
        user("I took up fencing at the Leeds Armoury"),
        assistant("How nice"),
        learn=False,
    )
    api.append(
        "two", user("Fine"), assistant("Are you still fencing, then?"), learn=False
    )
    assert (
        api.search("Which sport did I start?", min_score=0)[0]
        == "I took up fencing at the Leeds Armoury"
    )
