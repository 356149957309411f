# Each alert has a section in docs/monitoring.md, and a case in tests/unit/test_alerts.py that makes it fire.
# The rules about groups drop the scraped pod's labels, so that a change of leader does not start them over.
groups:
  - name: keelhold-operator
    rules:
      - alert: KeelholdNoLeader
        expr: absent(keelhold_leader{namespace="OPERATOR_NAMESPACE"} == 1)
        for: 5m
        labels: {severity: critical, namespace: "OPERATOR_NAMESPACE"}
        annotations:
          summary: No replica of Keelhold is known to lead, so no group would fail over.
          runbook: docs/monitoring.md#keelholdnoleader
      - alert: KeelholdApiErrors
        expr: |
          sum by (namespace) (rate(keelhold_api_requests_total{code=~"401|403|429|5..|none"}[5m]))
            / sum by (namespace) (rate(keelhold_api_requests_total[5m])) > 0.1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: More than a tenth of Keelhold's calls to the API server fail.
          runbook: docs/monitoring.md#keelholdapierrors
      - alert: KeelholdAdmissionErrors
        expr: sum by (namespace) (rate(keelhold_admission_reviews_total{result="error"}[10m])) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Keelhold's webhooks are failing, which blocks changes to its objects.
          runbook: docs/monitoring.md#keelholdadmissionerrors
      - alert: KeelholdCertificateExpiring
        expr: min by (namespace) (keelhold_admission_certificate_expiry_timestamp_seconds) - time() < 12 * 3600
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The certificate of Keelhold's webhooks ends within 12 hours, and has not been renewed.
          runbook: docs/monitoring.md#keelholdcertificateexpiring
      - alert: KeelholdEventLoopSlow
        expr: |
          histogram_quantile(0.99, sum by (namespace, pod, le) (rate(keelhold_event_loop_lag_seconds_bucket[5m]))) > 0.5
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.pod }} runs more than half a second late, which delays failover."
          runbook: docs/monitoring.md#keelholdeventloopslow
      - alert: KeelholdObjectNotReady
        expr: max by (kind, namespace, name) (keelhold_object_condition{condition="Ready"}) == 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.kind }} {{ $labels.namespace }}/{{ $labels.name }} has not been Ready for 30 minutes."
          runbook: docs/monitoring.md#keelholdobjectnotready
  - name: keelhold-redis
    rules:
      - alert: KeelholdRedisNotWritable
        expr: max by (namespace, redis) (keelhold_redis_writable) == 0
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.redis }} takes no writes."
          runbook: docs/monitoring.md#keelholdredisnotwritable
      - alert: KeelholdRedisDegraded
        expr: |
          max by (namespace, redis) (keelhold_redis_in_sync_members)
            < max by (namespace, redis) (keelhold_redis_desired_members)
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.redis }} has members that are not in sync."
          runbook: docs/monitoring.md#keelholdredisdegraded
      - alert: KeelholdRedisPossibleDataLoss
        expr: |
          time() - max by (namespace, redis) (
            max_over_time(keelhold_redis_last_failover_timestamp_seconds{reason="PossibleDataLoss"}[1h])
          ) < 3600
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.redis }} promoted a member that may lack confirmed writes."
          runbook: docs/monitoring.md#keelholdredispossibledataloss
      - alert: KeelholdRedisFrequentFailovers
        expr: sum by (namespace, redis) (increase(keelhold_redis_failovers_total{reason!="SwitchedOver"}[1h])) > 3
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.redis }} keeps losing its primary."
          runbook: docs/monitoring.md#keelholdredisfrequentfailovers
      - alert: KeelholdRedisReplicationLag
        expr: max by (namespace, redis, member) (keelhold_redis_member_replication_lag_bytes) > 64 * 2^20
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.member }} is more than 64 MiB behind its primary."
          runbook: docs/monitoring.md#keelholdredisreplicationlag
      # A cache that evicts is meant to be full.
      - alert: KeelholdRedisMemoryNearlyFull
        expr: |
          max by (namespace, redis, member) (
            keelhold_redis_member_memory_used_bytes / (keelhold_redis_member_memory_max_bytes > 0)
              and keelhold_redis_member_eviction_enabled == 0
          ) > 0.9
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.member }} is near maxmemory, where it will refuse writes."
          runbook: docs/monitoring.md#keelholdredismemorynearlyfull
      - alert: KeelholdRedisVolumeFillingUp
        expr: |
          max by (namespace, redis, member) (
            keelhold_redis_member_data_size_bytes / keelhold_redis_member_volume_capacity_bytes
          ) > 0.7
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The log of {{ $labels.namespace }}/{{ $labels.member }} takes more than 70% of its volume."
          runbook: docs/monitoring.md#keelholdredisvolumefillingup
      - alert: KeelholdRedisPersistenceFailing
        expr: min by (namespace, redis, member) (keelhold_redis_member_persistence_ok) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.member }} cannot write its data to disk."
          runbook: docs/monitoring.md#keelholdredispersistencefailing
      - alert: KeelholdRedisTooManyClients
        expr: |
          max by (namespace, redis, member) (
            keelhold_redis_member_connected_clients / keelhold_redis_member_max_clients
          ) > 0.9
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.member }} is near maxclients."
          runbook: docs/monitoring.md#keelholdredistoomanyclients
      # An issued one is renewed with 30 days left.
      - alert: KeelholdRedisCertificateExpiring
        expr: min by (namespace, redis) (keelhold_redis_certificate_expiry_timestamp_seconds) - time() < 7 * 86400
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The certificate of {{ $labels.namespace }}/{{ $labels.redis }} expires within a week."
          runbook: docs/monitoring.md#keelholdrediscertificateexpiring
  - name: keelhold-backups
    rules:
      - alert: KeelholdBackupFailed
        expr: max by (namespace, redis) (keelhold_redis_backup_failed) == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The last backup of {{ $labels.namespace }}/{{ $labels.redis }} has failed."
          runbook: docs/monitoring.md#keelholdbackupfailed
      - alert: KeelholdBackupLate
        expr: time() - min by (namespace, redis) (keelhold_redis_backup_due_timestamp_seconds) > 3600
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "A scheduled backup of {{ $labels.namespace }}/{{ $labels.redis }} is more than an hour late."
          runbook: docs/monitoring.md#keelholdbackuplate
      - alert: KeelholdBackupUnverified
        expr: max by (namespace, redis) (keelhold_redis_backup_unverified) == 1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "No restore has proven the newest backup of {{ $labels.namespace }}/{{ $labels.redis }}."
          runbook: docs/monitoring.md#keelholdbackupunverified
      - alert: KeelholdArchiveLag
        expr: max by (namespace, redis) (keelhold_redis_archive_lag_seconds) > 120
        for: 3m
        labels: {severity: warning}
        annotations:
          summary: "The log of {{ $labels.namespace }}/{{ $labels.redis }} is not reaching its store."
          runbook: docs/monitoring.md#keelholdarchivelag
