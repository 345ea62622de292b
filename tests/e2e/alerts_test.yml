rule_files: [../../packaging/alerts.yml]
tests:
  - interval: 1m
    input_series:
      - series: dtlive_samples_total{instance="busy", event="cpu-clock", class="typed"}
        values: 0+6000x20
      - series: dtlive_samples_total{instance="busy", event="cpu-clock", class="lost"}
        values: 0+6000x20
      - series: dtlive_field_samples_total{instance="busy", event="cpu-clock", type="struct rq", field="__lock"}
        values: 0+2400x20
      - series: dtlive_field_samples_total{instance="busy", event="cpu-clock", type="struct rq", field="clock"}
        values: 0+600x20
      - series: dtlive_field_samples_total{instance="busy", event="cpu-clock", type="(other)"}
        values: 0+3000x20
      - series: dtlive_samples_total{instance="idle", event="cpu-clock", class="typed"}
        values: 0+60x20
      - series: dtlive_field_samples_total{instance="idle", event="cpu-clock", type="struct rq", field="__lock"}
        values: 0+60x20
    alert_rule_test:
      - eval_time: 5m
        alertname: DtliveHotMember
        exp_alerts: []
      - eval_time: 18m
        alertname: DtliveHotMember
        exp_alerts:
          - exp_labels: {severity: warning, instance: busy, event: cpu-clock, type: struct rq, field: __lock}
            exp_annotations:
              summary: struct rq.__lock takes 40% of the samples on busy
