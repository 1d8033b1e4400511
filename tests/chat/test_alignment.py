"""Which stored messages a client has sent again. Each word here is a message.

Its first letter is its role: `u` for the user, `a` for a reply, `c` for a tool call
and `t` for its result.
"""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memoryhub.chat.alignment import Alignment, Known

ROLES = {"u": "user", "a": "assistant", "c": "assistant", "t": "tool"}


def after(stored, said):
    """The transcript's live messages once `said` is taken in, and the new ones."""
    stored, said = stored.split(), said.split()

    def known(words):
        return [Known(ROLES[word[0]], frozenset([word])) for word in words]

    def encloses(at, sent):
        return said[sent] in stored[at]

    overlap = Alignment(known(stored), known(said), encloses).overlap()
    new = said[overlap.length :]
    return " ".join(stored[: overlap.end] + new), " ".join(new)


@pytest.mark.parametrize(
    ("stored", "said", "new"),
    [
        pytest.param("u1 a1 u2 a2", "u2 a2 u3", "u3", id="front trimmed"),
        pytest.param("u1 a1 u2 a2 u3 a3", "u1 a1 u3 a3 u4", "u4", id="middle trimmed"),
        pytest.param("u1 a1 u2 a2 u3 a3", "u1 u3 a3 u4", "u4", id="first one kept"),
        pytest.param("u1 c1 t1 a1", "u1 a1 u2", "u2", id="tools left out"),
        pytest.param("u0 a0 u1 c1 t1 a1", "u1 a1 u2", "u2", id="both left out"),
        pytest.param("u1 c1 t1 c2", "u1 c1 tx c2 t2", "t2", id="old result cleared"),
        pytest.param("u1 c1 t1 t2", "u1 c1 t2 t1", "", id="results reordered"),
        pytest.param("u1", "u1 apart u2", "apart u2", id="stopped"),
        pytest.param("u1 a1", "u1", "u1", id="said again"),
        pytest.param("u1 a1", "u9 a1 u2", "u9 a1 u2", id="one reply alike"),
    ],
)
def test_nothing_is_replaced_when_nothing_was_edited(stored, said, new):
    assert after(stored, said) == (f"{stored} {new}".strip(), new)


@pytest.mark.parametrize(
    ("stored", "said"),
    [
        pytest.param("u1 a1 u2 a2", "u1 a1 u2", id="regenerated"),
        pytest.param("u1 a1 u2 a2 u3 a3", "u1 a1 u3", id="edited to later words"),
        pytest.param("u1 a1", "u1 u2", id="reply lost"),
        pytest.param("u1 c1 t1 t2", "u1 c1 tx t2", id="result changed on a retry"),
        pytest.param("u1 c1", "u1 cx t1", id="call edited"),
        pytest.param("u1+found a1", "u1 a1 u2", id="findings taken off"),
        pytest.param("u1 a1 u2+found a2", "u1 a1 u2 a2 u3", id="later findings"),
    ],
)
def test_the_clients_version_replaces_what_differs(stored, said):
    assert after(stored, said)[0] == said


def test_a_summary_takes_its_place_before_the_turns_that_were_kept():
    live, _ = after("u1 a1 u2 a2", "usummary u2 a2 u3")
    assert live == "u1 a1 usummary u2 a2 u3"


@given(
    rounds=st.lists(st.integers(0, 2), min_size=1, max_size=8),
    kept=st.integers(1, 8),
    drops_tools=st.booleans(),
    replies_alike=st.booleans(),
)
def test_each_message_is_stored_once(rounds, kept, drops_tools, replies_alike):
    everything, remembered, stored = [], [], ""
    for turn, tool_rounds in enumerate(rounds):
        reply = "a" if replies_alike else f"a{turn}"
        exchange = [f"u{turn}"]
        for number in range(tool_rounds):
            exchange += [f"c{turn}.{number}", f"t{turn}.{number}"]
        exchange.append(reply)
        earlier = [word for words in remembered[-kept:] for word in words]
        for answered in range(1, len(exchange), 2):
            live, _ = after(stored, " ".join(earlier + exchange[:answered]))
            stored = f"{live} {exchange[answered]}"
        everything += exchange
        remembered.append([exchange[0], reply] if drops_tools else exchange)
    assert stored.split() == everything
