# Prometheus rules for `dtlive --format prometheus`. List this file under `rule_files`.
groups:
  - name: dtlive
    rules:
      # Each member's share of a host's samples.
      - record: instance_type_field:dtlive_samples:ratio_rate5m
        expr: |
          sum by (instance, event, type, field) (rate(dtlive_field_samples_total[5m]))
            / on (instance, event) group_left
          sum by (instance, event) (rate(dtlive_samples_total{class!="lost"}[5m]))

      # The floor of 20 samples a second keeps an idle host, whose shares mean little, quiet.
      - alert: DtliveHotMember
        expr: |
          instance_type_field:dtlive_samples:ratio_rate5m{type!="(other)"} > 0.25
            and on (instance, event)
          sum by (instance, event) (rate(dtlive_samples_total{class!="lost"}[5m])) > 20
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: >-
            {{ $labels.type }}.{{ $labels.field }} takes {{ $value | humanizePercentage }}
            of the samples on {{ $labels.instance }}
