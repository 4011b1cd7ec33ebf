import random

import pytest

from simengine._store.pieces import Pool, text_at


@pytest.mark.parametrize("seed", range(5))
def test_a_text_is_cut_the_same_whatever_came_before_it(seed):
    rng, pool, text = random.Random(seed), Pool(), "x"
    for _ in range(40):
        more = "".join(rng.choices(["},", "\\n", "a" * 50, "b" * 5000, str(rng.random())], k=rng.randrange(30)))
        text = text[: rng.choice((len(text), len(text) - 2, rng.randrange(len(text))))] + more + "]}"
        place = pool.add(text)
        pool.add("another")
        pieces = len(pool.new)
        assert (pool.add(text), len(pool.new)) == (place, pieces)
        assert text_at(place, pool.new) == text
