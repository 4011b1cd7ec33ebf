"""Strategies that several fuzzers share."""

from hypothesis import strategies as st

_ODD = [None, True, 0, -1, 500, 1.5, 10**30, 1e308, "", " ", "\0", "é\u2028", [], {}]


def json_values(words):
    """Any JSON, with these words as its keys and among its strings."""
    return st.recursive(
        st.sampled_from([*_ODD, *words]),
        lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(words), inner, max_size=4),
        max_leaves=8,
    )


def damaged(sample, scraps):
    """`sample`, with a few stretches replaced by scraps."""

    def apply(edits):
        text = sample
        for place, length, scrap in edits:
            text = text[:place] + scrap + text[place + length :]
        return text

    edit = st.tuples(st.sampled_from(range(len(sample))), st.sampled_from([0, 0, 1, 3, 20]), st.sampled_from(scraps))
    return st.lists(edit, min_size=1, max_size=3).map(apply)
