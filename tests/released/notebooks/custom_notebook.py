from daydream.report.document import Column, Section, Table
from daydream.report.notebook import Report
from daydream.report.sections import answer, quality

sources = "data/sample"  # in a notebook, the cell tagged "parameters"

report = Report("shop", "Reviews of the shop", globals())
evidence = report.evidence(judged=True, narrow=lambda all_runs: all_runs.select(tenant="shop"))
report.add(answer.section(report.study))
report.add(quality.over_time(report.study))

spend = evidence.sql("select mode, avg(cost_usd) as cost, count(cost_usd) as n from runs group by all")
table = Table(spend, [Column("mode", "Mode"), Column("cost", "Mean cost", "usd", count="n")])
report.add(Section("modes", "Cost by mode", [table]))

print(report.write().path)
