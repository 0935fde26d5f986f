from theorycheck.core.numerics import LocalOptima, climb


def halved(number):
    return None if number % 2 else number // 2


def test_a_climb_ends_where_no_move_helps_or_the_moves_run_out():
    assert [climb(40, halved), climb(40, halved, 2), climb(40, halved, 0)] == [5, 10, 40]


def test_a_climb_that_joins_an_earlier_path_takes_its_end():
    asked, optima = [], LocalOptima(lambda number: number, float, 0)

    def improved(number):
        asked.append(number)
        return halved(number)

    assert [climb(start, improved, optima=optima) for start in (20, 80)] == [5, 5]
    assert asked == [20, 10, 5, 80, 40]


def test_an_earlier_end_does_not_stand_for_a_better_state_with_its_key():
    optima = LocalOptima(lambda number: number % 10, float, 1)
    assert [climb(start, halved, optima=optima) for start in (34, 4)] == [17, 1]
