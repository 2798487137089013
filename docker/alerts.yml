groups:
  - name: oncodrift
    rules:
      # A stopped container leaves DNS, and its target has no `up` at all from then on.
      # If you run no scorers, delete the last term.
      - alert: Down
        expr: up{job=~"learner|scorers"} == 0 or absent(up{job="learner"}) or absent(up{job="scorers"})
        for: 2m
        labels: {severity: page}
        annotations: {summary: "{{ or $labels.instance $labels.job }} does not answer."}
      - alert: FewerScorers
        expr: count(up{job="scorers"}) < max_over_time(count(up{job="scorers"})[1h:])
        for: 5m
        labels: {severity: ticket}
        annotations: {summary: "A scorer has gone within the last hour, and none took its place."}
      - alert: NotReady
        expr: oncodrift_ready == 0
        for: 2m
        labels: {severity: page}
        annotations: {summary: "The disk or Kafka is failing. /v1/status and the log say which."}
      - alert: FallingBehind
        expr: oncodrift_lag_messages > 1000 and deriv(oncodrift_lag_messages[10m]) >= 0
        for: 10m
        labels: {severity: page}
        annotations: {summary: "Messages come faster than they are taken, or labels lack profiles."}
      - alert: LearnerStuck
        expr: oncodrift_busy_seconds > 300
        labels: {severity: page}
        annotations: {summary: "The learner has been on one job for over five minutes."}
      - alert: AnswersUnsent
        expr: min_over_time(oncodrift_unsent_answers[10m]) > 100
        labels: {severity: page}
        annotations: {summary: "Calls are stored but are not reaching Kafka."}
      # By its time, because a gap is often found at a start, where a counter has no past.
      - alert: RecordsLost
        expr: oncodrift_last_gap_timestamp_seconds > 0 and time() - oncodrift_last_gap_timestamp_seconds < 86400
        labels: {severity: page}
        annotations: {summary: "Kafka lost records before they were read. /v1/gaps lists them."}
      - alert: RequestsExpired
        expr: increase(oncodrift_expired_requests_total[1h]) > 0
        labels: {severity: ticket}
        annotations: {summary: "Kafka deleted requests to classify before a scorer answered them."}
      - alert: ScorerStale
        expr: oncodrift_model_version{job="scorers"} != scalar(oncodrift_model_version{job="learner"})
          and changes(oncodrift_model_version{job="scorers"}[10m]) == 0
        for: 5m
        labels: {severity: ticket}
        annotations: {summary: "{{ $labels.instance }} is not following the learner's model."}
      - alert: SlowCalls
        expr: histogram_quantile(0.99, sum by (le, instance)
          (rate(oncodrift_request_seconds_bucket{route="/v1/classify"}[10m]))) > 1
        for: 10m
        labels: {severity: ticket}
        annotations: {summary: "One request to classify in a hundred takes over a second."}
      - alert: MessagesRejected
        expr: increase(oncodrift_rejected_total[1h]) > 0
        labels: {severity: ticket}
        annotations: {summary: "Messages were refused. The dashboard lists the causes."}
      - alert: Drift
        expr: increase(oncodrift_alarms_total[1h]) > 0
        labels: {severity: ticket}
        annotations: {summary: "The engine raised {{ $labels.kind }}. The dashboard has the evidence."}
      - alert: ControlFailed
        expr: increase(oncodrift_controls_failed_total[1h]) > 0
        labels: {severity: page}
        annotations: {summary: "A control failed. Hold its run's reports: the event names the run."}
      # Set the length to what the lab reviews in a day.
      - alert: ReviewListLong
        expr: oncodrift_review_list_length > 100
        for: 1d
        labels: {severity: ticket}
        annotations: {summary: "Over 100 samples have waited for review for a day. /v1/review lists them."}
      - alert: FlagsUnreviewed
        expr: oncodrift_review_samples{reason=~"control_failed|duplicate|sex_mismatch|patient_discordant"} > 0
        for: 1d
        labels: {severity: ticket}
        annotations: {summary: "Samples flagged {{ $labels.reason }} have waited for review for a day."}
      - alert: ModelHeld
        expr: oncodrift_model_held == 1
        for: 1d
        labels: {severity: ticket}
        annotations: {summary: "New models fail the gate. The event model_held says why."}
      - alert: Unhealthy
        expr: oncodrift_health{tone="bad", state!="fault"} == 1
        for: 10m
        labels: {severity: ticket}
        annotations: {summary: "The verdict is {{ $labels.state }}. /v1/status has the cause and the remedy."}
      - alert: CallsOftenWrong
        expr: oncodrift_called_accuracy{over="recent"} < 0.8 and on (instance) oncodrift_labels > 100
        for: 30m
        labels: {severity: ticket}
        annotations: {summary: "Under 80% of recent samples with the status called were right."}
