"""The benchmark, on made-up data in which nearly every task always passes or always fails."""

from click.testing import CliRunner

from benchmarks.verdicts.__main__ import main
from benchmarks.verdicts.scenarios import STRONG, WEAK

TASKS = [
    f"{config},task-{task},{score}"
    for config, passing in [(STRONG, 12), (WEAK, 6)]
    for task in range(12)
    for score in [*[int(task < passing)] * 3, ""]
]
DATA = {
    "terminal-bench": ["config,task,score", *TASKS],
    "tau-bench": ["config,task,score", *TASKS],
    "rule-compliance-obey": [
        "harness,repo,rule,condition,verdict",
        *(f"h,r,x,baseline,{verdict}" for verdict in ("violated", "not_exercised")),
    ],
    "rule-compliance-saleor": [
        "model,arm,rule,n,violations",
        *(f"haiku,{arm},{rule},5,{n}" for rule in "ab" for arm, n in [("prose", 0), ("none", 5)]),
    ],
    "skill-trigger-seleznov": [
        "description,context,skill,query,n,triggered",
        *(f"{way},hook,s,{q},3,{n}" for q in "ab" for way, n in [("directive", 3), ("passive", 0)]),
    ],
    "dotnet-skills": [
        "skill,scenario,skill_tree,eval_tree,harness_tree,arm,judge_1to5",
        *(
            f"s,{scenario},1,1,1,{arm},{score}"
            for scenario in range(10)
            for arm, score in [("skilled", 5), ("vanilla", 4.2)] * 10
        ),
    ],
}


def test_it_prints_each_rule_and_counts_no_empty_score_as_a_failure(tmp_path):
    for name, rows in DATA.items():
        (tmp_path / f"{name}.csv").write_text("\n".join(rows))
    result = CliRunner().invoke(main, [str(tmp_path), "--requests", "3", "--others", "1"])
    for row in [
        "| obey, reworded | 0.0%, 15.0 | 0.0%, 25.0 | 0.0%, 15.0 |",
        "| saleor, deleted | 100.0%",
        "| A body that 5 of 50 tasks use, harmless | 0.0%, 5.0 | 0.0%, 60.0 |",
        "| Harmless change | 0.0%, 20.0 | 0.0%, 10.0 | 0.0%, 60.0 | 0.0%, 60.0 |",
        "| 3 variants: one task breaks in one | 100.0%",
    ]:
        assert row in result.output
