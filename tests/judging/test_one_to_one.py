import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment

from daydream.judging.one_to_one import one_to_one


def test_a_greedy_choice_would_find_one_of_two():
    assert one_to_one([("a", "x"), ("a", "y"), ("b", "x")]).matched == {"a": "y", "b": "x"}


def test_the_less_confident_of_two_findings_is_the_duplicate():
    assert one_to_one([("b", "x"), ("a", "x")]) == ({"b": "x"}, {}, {"a": "x"})


def test_optional_gold_excuses_a_finding_and_never_takes_one_from_required_gold():
    assert one_to_one([("a", "o"), ("a", "x")], {"o"}) == ({"a": "x"}, {}, {})
    assert one_to_one([("a", "x"), ("b", "x"), ("a", "o")], {"o"}) == ({"b": "x"}, {"a": "o"}, {})


def test_a_chain_of_swaps_longer_than_the_recursion_limit():
    edges = [(f"f{n + step}", f"g{n}") for n in range(3000) for step in (0, 1)] + [("f0", "last")]
    assert len(one_to_one(edges).matched) == 3001


@settings(max_examples=200)
@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5))), st.sets(st.integers(0, 5)))
def test_counts_equal_those_of_an_optimal_assignment(edges, optional):
    worth = np.zeros((6, 6), int)
    for finding, gold in edges:
        worth[finding, gold] = 1 if gold in optional else 10
    pairing = one_to_one(edges, optional)
    chosen = [*pairing.matched.items(), *pairing.excused.items()]
    assert divmod(worth[linear_sum_assignment(worth, maximize=True)].sum(), 10) == tuple(
        map(len, pairing[:2])
    )
    assert set(chosen) <= set(edges)
    assert len({gold for _, gold in chosen}) == len(chosen)
