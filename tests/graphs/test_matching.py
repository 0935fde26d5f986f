import random
from fractions import Fraction

from hypothesis import given, strategies as st

from tests.reference import reduced
from theorycheck.graphs.components import generic_rank


@given(st.lists(st.lists(st.integers(0, 6), max_size=3), max_size=8))
def test_generic_rank_is_the_rank_at_random_values(supports):
    draw = random.Random(1)
    matrix = [[Fraction(draw.randrange(1, 10**15) * (j in row)) for j in range(7)] for row in supports]
    assert generic_rank(sum(1 << j for j in set(row)) for row in supports) == len(reduced(matrix))
