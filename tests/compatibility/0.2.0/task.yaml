name: release
set: cases.csv
variants:
  - column: before
  - column: after
evaluators:
  - name: number
    rules: [{op: last_number}]
  - name: brief
    code: scorer.py
    report_only: true
repeats: 2
