import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from memoryhub.recall import neighbours


@given(st.lists(st.tuples(st.integers(0, 9), st.booleans()), min_size=1))
def test_the_best_before_is_that_of_the_same_session(messages):
    values = np.array([float(value) for value, _ in messages])
    sessions = np.cumsum([opens for _, opens in messages])
    expected = [
        values[:place][sessions[:place] == session].max(initial=0)
        for place, session in enumerate(sessions)
    ]
    assert neighbours.best_before(values, sessions).tolist() == expected


def test_meaning_carries_to_neighbours_but_not_to_another_session():
    spread = neighbours.around(np.array([0.0, 1.0, 0.0]), np.array([1, 1, 2]))
    assert spread.tolist() == [0.5, 1.0, 0.0]
