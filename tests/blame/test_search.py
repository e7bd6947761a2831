"""The searches, on simulated agents."""

from itertools import combinations
from random import Random

from click.testing import CliRunner

from benchmarks.blame.__main__ import main
from benchmarks.blame.simulation import ablate, blame
from fairtrial.search.bisection import Counts, Problem, assess
from fairtrial.search.differences import wealth

CLEAR = Counts(4, 0), Counts(0, 4)


def test_the_benchmark_prints_each_case():
    result = CliRunner().invoke(main, ["--cases", "5", "--others", "1"])

    assert "| 16 hunks, one guilty: 0.99 to 0.01 | 100.0% | 0.0% |" in result.output
    assert "| 20 sections, 3 hold up a rule: 0.99 to 0.1 | 100.0% | 0.0% |" in result.output


def test_without_noise_every_part_and_every_pair_is_found():
    for size, harms in [(1, any), (2, any), (2, all)]:
        for guilty in combinations(range(6), size):
            problem, results = Problem([1] * 6, *CLEAR), {}
            for _ in range(40):
                if (probe := assess(problem, results).probe) is not None:
                    is_good = not harms(part not in probe for part in guilty)
                    results[probe] = results.get(probe, Counts()).plus(is_good)

            found = assess(problem, results)
            assert (found.is_sure, found.parts) == (True, guilty)


def test_parts_that_no_probe_can_separate_stay_a_set():
    problem = Problem([1, 1], *CLEAR)

    found = assess(problem, {frozenset({0}): Counts(blank=3)}, barred=[frozenset({1})])

    assert (found.is_sure, sorted(found.parts), found.probe) == (False, [0, 1], None)


def test_a_false_alarm_is_seldom_pinned_on_a_part():
    results = [blame(Random(seed), 8, (0.5, 0.5)) for seed in range(40)]

    assert sum(each.right or each.wrong for each in results) <= 4


def test_noise_is_seldom_called_an_effect():
    assert sum(ablate(Random(seed), 6, 0, (0.5, 0.5)).wrong for seed in range(100)) <= 5


def test_no_confirming_pair_can_be_expected_to_add_wealth_when_nothing_differs():
    for rate in (0.1, 0.3, 0.5, 0.9):
        decided = rate * (1 - rate)
        expected = decided * (wealth([1]) + wealth([-1])) + (1 - 2 * decided) * wealth([0])

        assert expected <= 1 + 1e-9
