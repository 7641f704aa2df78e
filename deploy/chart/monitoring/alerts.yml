# Prometheus rules for daemons that are scraped as the job "ballast".
# Every selector starts with that label, which the chart narrows to its own release.
groups:
  - name: ballast
    rules:
      - alert: BallastAbsent
        expr: absent(up{job="ballast"})
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: Prometheus knows of no Ballast daemon.
          description: Its pod may be waiting for a GPU or a volume.
      - alert: BallastDown
        expr: up{job="ballast"} == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} does not answer."
          description: Read the end of its log, and check that Prometheus may reach it.
      - alert: BallastNotReady
        expr: ballast_ready{job="ballast"} == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} accepts no jobs."
          description: Its /readyz page gives the reason.
      # The count is made once, at start-up, so it never shows an increase.
      - alert: BallastCrashed
        expr: >-
          ballast_crashed{job="ballast"} > 0
          and time() - ballast_start_time_seconds{job="ballast"} < 900
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} crashed, ran out of memory or lost its GPU."
          description: The jobs that were running run again, and their warnings give the cause.
      - alert: BallastRestarting
        expr: changes(ballast_start_time_seconds{job="ballast"}[30m]) >= 3
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} keeps restarting."
          description: If its log says that a GPU has failed, take the node out of service.
      - alert: BallastJournalFailing
        expr: increase(ballast_journal_errors_total{job="ballast"}[15m]) > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot write its journal."
          description: Check the volume that holds its state folder.
      - alert: BallastDiskLow
        expr: >-
          ballast_disk_available_bytes{job="ballast"} < 0.1 *
          (ballast_disk_available_bytes{job="ballast"} + ballast_disk_used_bytes{job="ballast"})
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has under a tenth of its disk or quota left."
          description: Shorten --retention, delete datasets, or give it more room.
      - alert: BallastQueueFull
        expr: increase(ballast_jobs_refused_total{job="ballast", reason="queue_full"}[5m]) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} keeps turning jobs away."
          description: Add replicas, or raise --max-queued-jobs.
      - alert: BallastQueueSlow
        expr: ballast_queue_oldest_seconds{job="ballast"} > 900
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "A job has been queued on {{ $labels.instance }} for over 15 minutes."
          description: Add replicas or --workers, or bound long jobs with --run-timeout.
      # Bad input fails a job too, so a few failures are normal.
      - alert: BallastJobsFailing
        expr: >-
          sum without (kind, outcome)
            (increase(ballast_jobs_total{job="ballast", outcome="failed"}[15m])) >= 5
          > 0.5 * sum without (kind, outcome) (increase(ballast_jobs_total{job="ballast"}[15m]))
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Most jobs on {{ $labels.instance }} fail."
          description: Its log has each job's caller and error.
  # Leave this group out where daemons are meant to have no GPU.
  - name: ballast-gpu
    rules:
      - alert: BallastNoGpu
        expr: >-
          ballast_ready{job="ballast"} == 1
          unless ignoring (device) ballast_device_capacity_bytes{job="ballast", device!="cpu"}
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} found no GPU, and works on the CPU alone."
          description: Its log says why. Check the node's driver and the pod's runtime class.
