from functools import cache

from hypothesis import given
from hypothesis import strategies as st

from sparksleuth.comparison.alignment import align
from sparksleuth.comparison.signatures import QuerySignature


def query(operators, frames="", description=""):
    return QuerySignature(*map(frozenset, (operators, frames, description)))


def score(a, b):
    parts = [(w, x, y) for w, x, y in zip((4, 2, 1), a, b, strict=True) if x and y]
    return sum(w * len(x & y) / len(x | y) for w, x, y in parts) / sum(w for w, _, _ in parts)


queries = st.lists(
    st.builds(
        query, st.text("abcd", min_size=1), st.text("ef", max_size=2), st.text("gh", max_size=2)
    ),
    max_size=7,
)


@given(queries, queries)
def test_no_other_alignment_scores_higher(baseline, candidate):
    @cache
    def best(row, column):
        if row == len(baseline) or column == len(candidate):
            return 0
        own = score(baseline[row], candidate[column])
        matched = own + best(row + 1, column + 1) if own >= 0.55 else 0
        return max(matched, best(row + 1, column), best(row, column + 1))

    pairs = align(baseline, candidate).pairs
    assert abs(sum(score(baseline[a], candidate[b]) for a, b in pairs) - best(0, 0)) < 1e-4
    for places in zip(*pairs, strict=True):
        assert list(places) == sorted(set(places))


def test_a_tie_keeps_the_lower_ids():
    other, same = query("x"), query("a")
    assert align([same], [other, same, same]).pairs == ((0, 1),)
    assert align([other, same, same], [same]).pairs == ((1, 0),)


def test_under_half_in_agreement_is_refused():
    first = [query("a"), query("b"), query("c")]
    assert not align(first, [query("a"), query("x"), query("y")]).accepted
    assert align(first, [query("a"), query("x")]).accepted
    assert align(first, []).agreement is None


def test_a_long_run_is_searched_in_a_band():
    baseline = [query([str(number)]) for number in range(1100)]
    near = align(baseline, [query("x")] * 90 + baseline[:-60])
    assert near.bounded
    assert near.pairs == tuple((number, number + 90) for number in range(1040))
    assert align(baseline, [query("x")] * 150 + baseline[:-150]).pairs == ()
