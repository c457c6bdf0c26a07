# Each rule has a node that must set it off, and a look-alike that must not.
rule_files: [../../configs/prometheus/alerts.yaml]
tests:
  - name: nodes
    interval: 1m
    input_series:
      - { series: 'up{job="bcastd", instance="down"}', values: 0x10 }
      - { series: 'up{job="bcastd", instance="restarted"}', values: 1x6 0 0 0 0 }
      - { series: 'up{job="other", instance="stranger"}', values: 0x10 }
      - { series: 'bcastd_ready{instance="outside"}', values: 0x10 }
      - { series: 'bcastd_ready{instance="joined"}', values: 0 0 1x8 }
      - { series: 'bcastd_peers{instance="cut-off"}', values: 3 0x9 }
      - { series: 'bcastd_peers{instance="single"}', values: 0x10 }
    alert_rule_test:
      - alertname: BcastdDown
        eval_time: 10m
        exp_alerts:
          - exp_labels: { severity: critical, job: bcastd, instance: down }
            exp_annotations: { summary: down does not answer. See its log. }
      - alertname: BcastdNotReady
        eval_time: 10m
        exp_alerts:
          - exp_labels: { severity: critical, instance: outside }
            exp_annotations: { summary: outside has not joined its cluster. "bcastd status" says why. }
      - alertname: BcastdIsolated
        eval_time: 10m
        exp_alerts:
          - exp_labels: { severity: warning, instance: cut-off }
            exp_annotations: { summary: cut-off has lost all its peers. }

  - name: failing followers
    interval: 1m
    input_series:
      - { series: 'bcastd_hook_failing{instance="a", tag="prod", hook="exec"}', values: 1x15 }
      - { series: 'bcastd_hook_failing{instance="a", tag="prod", hook="check"}', values: 0x15 }
      - { series: 'bcastd_follow_state{instance="a", tag="prod", state="failed"}', values: 1x15 }
      - { series: 'bcastd_hook_failing{instance="b", tag="prod", hook="check"}', values: 1x15 }
      - { series: 'bcastd_hook_failing{instance="blip", tag="prod", hook="exec"}', values: 0x14 1 }
      - { series: 'bcastd_hook_failing{instance="a", tag="data", hook="exec"}', values: 0x15 }
      - { series: 'bcastd_follow_state{instance="a", tag="data", state="failed"}', values: 1x15 }
    alert_rule_test:
      - alertname: BcastdExecFailing
        eval_time: 15m
        exp_alerts:
          - exp_labels: { severity: critical, instance: a, tag: prod, hook: exec }
            exp_annotations: { summary: The exec of prod fails on a. "bcastd status" shows its output. }
      - alertname: BcastdCheckFailing
        eval_time: 15m
        exp_alerts:
          - exp_labels: { severity: warning, instance: b, tag: prod, hook: check }
            exp_annotations: { summary: The check of prod fails on b. "bcastd status" shows its output. }
      - alertname: BcastdFollowFailing
        eval_time: 15m
        exp_alerts:
          - exp_labels: { severity: warning, instance: a, tag: data, state: failed }
            exp_annotations: { summary: a cannot follow data. "bcastd status" says why. }

  - name: slow followers
    interval: 1m
    input_series:
      - { series: 'bcastd_follow_state{instance="stuck", tag="prod", state="fetching"}', values: 1x70 }
      - { series: 'bcastd_follow_version{instance="stuck", tag="prod"}', values: 7x70 }
      - { series: 'bcastd_follow_state{instance="new", tag="prod", state="fetching"}', values: 1x70 }
      - { series: 'bcastd_follow_state{instance="slow", tag="prod", state="fetching"}', values: 1x70 }
      - { series: 'bcastd_follow_version{instance="slow", tag="prod"}', values: 7x30 9x40 }
    alert_rule_test:
      - alertname: BcastdFollowStuck
        eval_time: 70m
        exp_alerts:
          - exp_labels: { severity: warning, instance: stuck, tag: prod, state: fetching }
            exp_annotations: { summary: 'stuck has been fetching prod for an hour, with no flip.' }
          - exp_labels: { severity: warning, instance: new, tag: prod, state: fetching }
            exp_annotations: { summary: 'new has been fetching prod for an hour, with no flip.' }

  - name: fetches
    interval: 1m
    input_series:
      - { series: 'bcastd_fetch_failures_total{instance="full", code="no-space"}', values: 0+1x20 }
      - { series: 'bcastd_fetch_failures_total{instance="once", code="unreachable"}', values: 0 0 1x18 }
    alert_rule_test:
      - alertname: BcastdFetchesFailing
        eval_time: 20m
        exp_alerts:
          - exp_labels: { severity: warning, instance: full, code: no-space }
            exp_annotations: { summary: Fetches on full keep failing with the code no-space. }
