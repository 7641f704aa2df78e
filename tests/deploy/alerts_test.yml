# For `promtool test rules`. Each check lists every alert that fires at that moment.
rule_files: [../../deploy/chart/monitoring/alerts.yml]
evaluation_interval: 1m
tests:
  - name: the last daemon goes
    interval: 1m
    input_series:
      - series: 'up{job="ballast", instance="a"}'
        values: 1 1 stale
    promql_expr_test:
      - expr: &firing count by (alertname, instance) (ALERTS{alertstate="firing"})
        eval_time: 11m
        exp_samples: []
      - expr: *firing
        eval_time: 13m
        exp_samples: [{labels: '{alertname="BallastAbsent"}', value: 1}]

  - name: one daemon stays down, and another only restarts
    interval: 1m
    input_series:
      - series: 'up{job="ballast", instance="a"}'
        values: 1 0x20
      - series: 'up{job="ballast", instance="b"}'
        values: 1 1 1 1 1 0 0 0 1x20
    promql_expr_test:
      - expr: *firing
        eval_time: 5m
        exp_samples: []
      - expr: *firing
        eval_time: 7m
        exp_samples: [{labels: '{alertname="BallastDown", instance="a"}', value: 1}]

  - name: one daemon stays unready
    interval: 1m
    input_series:
      - series: 'up{job="ballast", instance="a"}'
        values: 1x60
      - series: 'ballast_ready{job="ballast", instance="a"}'
        values: 0x30
      - series: 'ballast_ready{job="ballast", instance="b"}'
        values: 0x9 1x20
      - series: 'ballast_device_capacity_bytes{job="ballast", instance="b", device="cuda:0"}'
        values: 8x60
    promql_expr_test:
      - expr: *firing
        eval_time: 14m
        exp_samples: []
      - expr: *firing
        eval_time: 16m
        exp_samples: [{labels: '{alertname="BallastNotReady", instance="a"}', value: 1}]

  - name: a second crash leaves the same count as the first, and a plain stop is no crash
    interval: 1m
    input_series:
      - series: 'up{job="ballast", instance="a"}'
        values: 1x60
      - series: 'ballast_start_time_seconds{job="ballast", instance="a"}'
        values: 0x29 1800x30
      - series: 'ballast_crashed{job="ballast", instance="a"}'
        values: 1x60
      - series: 'ballast_start_time_seconds{job="ballast", instance="b"}'
        values: 0x60
      - series: 'ballast_crashed{job="ballast", instance="b"}'
        values: 0x60
    promql_expr_test:
      - expr: *firing
        eval_time: 1m
        exp_samples: [{labels: '{alertname="BallastCrashed", instance="a"}', value: 1}]
      - expr: *firing
        eval_time: 20m
        exp_samples: []
      - expr: *firing
        eval_time: 31m
        exp_samples: [{labels: '{alertname="BallastCrashed", instance="a"}', value: 1}]

  - name: three restarts, against two
    interval: 1m
    input_series:
      - series: 'up{job="ballast", instance="a"}'
        values: 1x60
      - series: 'ballast_start_time_seconds{job="ballast", instance="a"}'
        values: 0 60 120 180x50
      - series: 'ballast_start_time_seconds{job="ballast", instance="b"}'
        values: 0 60 120x50
    promql_expr_test:
      - expr: *firing
        eval_time: 4m
        exp_samples: [{labels: '{alertname="BallastRestarting", instance="a"}', value: 1}]
      - expr: *firing
        eval_time: 40m
        exp_samples: []

  - name: one error of the journal
    interval: 1m
    input_series:
      - series: 'up{job="ballast", instance="a"}'
        values: 1x60
      - series: 'ballast_journal_errors_total{job="ballast", instance="a"}'
        values: 0x4 1x40
    promql_expr_test:
      - expr: *firing
        eval_time: 4m
        exp_samples: []
      - expr: *firing
        eval_time: 6m
        exp_samples: [{labels: '{alertname="BallastJournalFailing", instance="a"}', value: 1}]
      - expr: *firing
        eval_time: 25m
        exp_samples: []

  - name: 9% of a disk is left, against 11%
    interval: 1m
    input_series:
      - series: 'up{job="ballast", instance="a"}'
        values: 1x60
      - series: 'ballast_disk_available_bytes{job="ballast", instance="a"}'
        values: 9x20
      - series: 'ballast_disk_used_bytes{job="ballast", instance="a"}'
        values: 91x20
      - series: 'ballast_disk_available_bytes{job="ballast", instance="b"}'
        values: 11x20
      - series: 'ballast_disk_used_bytes{job="ballast", instance="b"}'
        values: 89x20
    promql_expr_test:
      - expr: *firing
        eval_time: 9m
        exp_samples: []
      - expr: *firing
        eval_time: 11m
        exp_samples: [{labels: '{alertname="BallastDiskLow", instance="a"}', value: 1}]

  - name: lasting refusals, against a burst and a drain
    interval: 1m
    input_series:
      - series: 'up{job="ballast", instance="a"}'
        values: 1x60
      - series: 'ballast_jobs_refused_total{job="ballast", instance="a", reason="queue_full"}'
        values: 0+1x20
      - series: 'ballast_jobs_refused_total{job="ballast", instance="b", reason="queue_full"}'
        values: 0 500x20
      - series: 'ballast_jobs_refused_total{job="ballast", instance="b", reason="draining"}'
        values: 0+9x20
    promql_expr_test:
      - expr: *firing
        eval_time: 3m
        exp_samples: []
      - expr: *firing
        eval_time: 12m
        exp_samples: [{labels: '{alertname="BallastQueueFull", instance="a"}', value: 1}]

  - name: a job keeps waiting
    interval: 1m
    input_series:
      - series: 'up{job="ballast", instance="a"}'
        values: 1x60
      - series: 'ballast_queue_oldest_seconds{job="ballast", instance="a"}'
        values: 0+60x30
      - series: 'ballast_queue_oldest_seconds{job="ballast", instance="b"}'
        values: 600x30
    promql_expr_test:
      - expr: *firing
        eval_time: 20m
        exp_samples: []
      - expr: *firing
        eval_time: 22m
        exp_samples: [{labels: '{alertname="BallastQueueSlow", instance="a"}', value: 1}]

  - name: most jobs fail, against a minority and a few
    interval: 1m
    input_series:
      - series: 'up{job="ballast", instance="a"}'
        values: 1x60
      - series: 'ballast_jobs_total{job="ballast", instance="a", kind="train", outcome="failed"}'
        values: 0+2x30
      - series: 'ballast_jobs_total{job="ballast", instance="a", kind="predict", outcome="succeeded"}'
        values: 0+1x30
      - series: 'ballast_jobs_total{job="ballast", instance="b", kind="train", outcome="failed"}'
        values: 0+2x30
      - series: 'ballast_jobs_total{job="ballast", instance="b", kind="predict", outcome="succeeded"}'
        values: 0+3x30
      - series: 'ballast_jobs_total{job="ballast", instance="c", kind="train", outcome="failed"}'
        values: 0x9 2x20
    promql_expr_test:
      - expr: *firing
        eval_time: 5m
        exp_samples: []
      - expr: *firing
        eval_time: 20m
        exp_samples: [{labels: '{alertname="BallastJobsFailing", instance="a"}', value: 1}]

  - name: one daemon has only its CPU
    interval: 1m
    input_series:
      - series: 'up{job="ballast", instance="a"}'
        values: 1x60
      - series: 'ballast_ready{job="ballast", instance="a"}'
        values: 1x20
      - series: 'ballast_device_capacity_bytes{job="ballast", instance="a", device="cpu"}'
        values: 8x20
      - series: 'ballast_ready{job="ballast", instance="b"}'
        values: 1x20
      - series: 'ballast_device_capacity_bytes{job="ballast", instance="b", device="cuda:0"}'
        values: 8x60
    promql_expr_test:
      - expr: *firing
        eval_time: 4m
        exp_samples: []
      - expr: *firing
        eval_time: 6m
        exp_samples: [{labels: '{alertname="BallastNoGpu", instance="a"}', value: 1}]
