# Alert rules for bcastd. List this file under rule_files, and scrape each node's http.listen as the job "bcastd".
groups:
  - name: bcastd
    rules:
      - alert: BcastdDown
        expr: up{job="bcastd"} == 0
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: '{{ $labels.instance }} does not answer. See its log.'

      - alert: BcastdNotReady
        expr: bcastd_ready == 0
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: '{{ $labels.instance }} has not joined its cluster. "bcastd status" says why.'

      # A cluster of one node never had peers, and is left alone.
      - alert: BcastdIsolated
        expr: bcastd_peers == 0 and max_over_time(bcastd_peers[1d]) > 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: '{{ $labels.instance }} has lost all its peers.'

      # The link has flipped, so the server may be down or on another version.
      - alert: BcastdExecFailing
        expr: bcastd_hook_failing{hook="exec"} == 1
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: 'The exec of {{ $labels.tag }} fails on {{ $labels.instance }}. "bcastd status" shows its output.'

      # The link has stayed, so the last version is still served.
      - alert: BcastdCheckFailing
        expr: bcastd_hook_failing{hook="check"} == 1
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: 'The check of {{ $labels.tag }} fails on {{ $labels.instance }}. "bcastd status" shows its output.'

      - alert: BcastdFollowFailing
        expr: bcastd_follow_state{state="failed"} == 1 unless ignoring (state, hook) bcastd_hook_failing == 1
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: '{{ $labels.instance }} cannot follow {{ $labels.tag }}. "bcastd status" says why.'

      # A follower that is slower than its publisher is always fetching, but it keeps flipping.
      - alert: BcastdFollowStuck
        expr: bcastd_follow_state{state="fetching"} == 1 unless ignoring (state) changes(bcastd_follow_version[5m]) > 0
        for: 1h
        labels:
          severity: warning
        annotations:
          summary: '{{ $labels.instance }} has been fetching {{ $labels.tag }} for an hour, with no flip.'

      - alert: BcastdFetchesFailing
        expr: increase(bcastd_fetch_failures_total[10m]) > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: 'Fetches on {{ $labels.instance }} keep failing with the code {{ $labels.code }}.'
