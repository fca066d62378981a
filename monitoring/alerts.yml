# Prometheus alerting rules for Sluice, scraped as the job "sluice". Thresholds are starting points.
groups:
  - name: sluice
    rules:
      - alert: SluiceDown
        expr: up{job="sluice"} == 0
        for: 1m
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.instance }} does not answer"}
      - alert: SluiceShardDown
        expr: sluice_shard_up == 0
        for: 1m
        labels: {severity: critical}
        annotations: {summary: "Shard {{ $labels.shard }} does not answer"}
      - alert: SluiceShortOfSpace
        expr: sluice_journal_short_of_space == 1
        for: 1m
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.instance }} is refusing sends for want of disk space"}
      - alert: SluiceDiskFilling
        expr: sluice_disk_available_bytes / sluice_disk_size_bytes < 0.1
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "Under 10% of the disk of {{ $labels.instance }} is free"}
      - alert: SluiceSlowSyncs
        expr: histogram_quantile(0.99, rate(sluice_sync_duration_seconds_bucket[5m])) > 0.1
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "Syncs on {{ $labels.instance }} take over 100 ms, and every reply waits for one"}
      - alert: SluiceServerErrors
        expr: sum by (instance) (rate(sluice_request_errors_total{fault="server"}[5m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} is answering with 5xx errors"}
      - alert: SluiceQueueNotConsumed
        expr: sluice_queue_messages_visible > 0 and increase(sluice_queue_messages_received_total[15m]) == 0
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.queue }} has messages, and nobody receives them"}
      - alert: SluiceQueueBehind
        expr: sluice_queue_oldest_message_age_seconds > 3600
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "The oldest message in {{ $labels.queue }} is {{ $value | humanizeDuration }} old"}
      - alert: SluiceMessagesExpired
        expr: increase(sluice_queue_messages_expired_total[15m]) > 0
        labels: {severity: critical}
        annotations: {summary: "Messages in {{ $labels.queue }} expired unprocessed"}
      - alert: SluiceDeadLetters
        expr: increase(sluice_queue_messages_dead_lettered_total[15m]) > 0
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.queue }} is moving messages to its dead-letter queue"}
      - alert: SluiceNotificationsFailing
        expr: rate(sluice_topic_notifications_failed_total[5m]) > 0
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "Deliveries from {{ $labels.topic }} are failing"}
      - alert: SluiceFunctionFailing
        expr: rate(sluice_function_errors_total[5m]) / rate(sluice_function_invocations_total[5m]) > 0.1
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "Over 10% of the runs of {{ $labels.function }} fail"}
