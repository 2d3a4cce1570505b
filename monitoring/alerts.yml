# Prometheus alert rules for heddle. The managers of one cluster are the targets of one scrape job.
# After a change: promtool test rules alerts_test.yml
groups:
  - name: heddle-managers
    rules:
      - alert: HeddleManagerDown
        expr: up == 0 and on (job, instance) last_over_time(heddle_build_info[1d])
        for: 2m
        labels: { severity: warning }
        annotations:
          summary: "The manager at {{ $labels.instance }} does not answer."
          remedy: Read its log, and start it again. Running tasks go on meanwhile.

      - alert: HeddleNoLeader
        expr: >-
          max by (job) (last_over_time(heddle_build_info[1d]))
          unless on (job) heddle_leader == 1
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: No manager leads, so no task starts.
          remedy: Start a manager. If one runs, `heddle status` there says why it cannot use etcd.

      - alert: HeddleLeaderFlapping
        expr: sum by (job) (increase(heddle_leader_terms_total[30m])) > 3
        labels: { severity: warning }
        annotations:
          summary: The leader has changed more than three times in half an hour.
          remedy: Look at etcd's disks, and at the network between it and the managers.

      - alert: HeddleStoreFailing
        expr: heddle_store_healthy == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "The manager at {{ $labels.instance }} cannot use its store."
          remedy: "`heddle status` there gives the error. Free disk space, or mend etcd."

      - alert: HeddleStoreNeedsCare
        expr: heddle_store_warning == 1
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: etcd's history is not compacted, and the cluster stops when it reaches its quota.
          remedy: "`heddle status` on the leader gives the cause, and what to set."

      - alert: HeddleSlowCommits
        expr: histogram_quantile(0.9, rate(heddle_commit_duration_seconds_bucket[10m])) > 0.5
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: One commit in ten takes over half a second, and every request waits for it.
          remedy: Give the state folder, or etcd, a disk that syncs quickly and that tasks do not use.

      - alert: HeddleSlowRounds
        expr: histogram_quantile(0.9, rate(heddle_round_duration_seconds_bucket[10m])) > 0.5
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: One round of scheduling in ten takes over half a second.
          remedy: See that the manager has a core to itself, and look for very large waiting gangs.

      - alert: HeddleDescriptorsLow
        expr: process_open_fds / process_max_fds > 0.8 and on (job, instance) heddle_build_info
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "The manager at {{ $labels.instance }} has used 80 % of its file descriptors."
          remedy: Raise its hard limit (LimitNOFILE under systemd), and restart it.

  - name: heddle-cluster
    rules:
      - alert: HeddleNodesInTrouble
        expr: max by (job, state) (heddle_nodes{state=~"silent|lost|unhealthy|set_aside"}) > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "Nodes that are {{ $labels.state }}: {{ $value }}."
          remedy: "`heddle nodes` names them. Mend them, or use `heddle node remove`."

      - alert: HeddleJobsFitNoNode
        expr: sum by (job) (heddle_waiting_jobs{reason=~"no_nodes|nodes_closed|fits_no_node"}) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "Jobs that no open node could run: {{ $value }}."
          remedy: "`heddle why JOB` says what each lacks. Add or resume such a node, or cancel the job."

      - alert: HeddleLongWait
        expr: max by (job) (heddle_queue_oldest_wait_seconds{queue="root"}) > 4 * 3600
        labels: { severity: warning }
        annotations:
          summary: "A job has waited for {{ $value | humanizeDuration }}."
          remedy: "`heddle jobs` finds it, and `heddle why JOB` says what would help."

      - alert: HeddleGuaranteeUnmet
        expr: >-
          max by (job, queue) (
            heddle_queue_allocated < 0.5 * heddle_queue_guarantee
            and heddle_queue_demand >= heddle_queue_guarantee
          ) unless on (job, queue) heddle_queue_allocated >= 0.5 * heddle_queue_guarantee
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "Queue {{ $labels.queue }} wants its guarantee, and has less than half of it."
          remedy: Set preempt_after on the queue, or see which limit `heddle why JOB` names.

      - alert: HeddleTasksOutOfMemory
        expr: sum by (job) (increase(heddle_task_ends_total{reason="out_of_memory"}[15m])) > 10
        labels: { severity: warning }
        annotations:
          summary: More than ten tasks ran out of memory in 15 minutes.
          remedy: "`heddle show JOB` gives each task's peak. Such jobs must ask for more memory."

      - alert: HeddlePreemptionWastesWork
        expr: >-
          sum by (job) (rate(heddle_lost_work_core_seconds_total[1h]))
          > 0.1 * max by (job) (heddle_capacity{resource="cores"} > 0)
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: Preemption throws away over a tenth of the cluster's core time.
          remedy: Lengthen preempt_after, or have long tasks checkpoint when they get notice.

      - alert: HeddleBudgetRunningOut
        expr: >-
          max by (job, queue) (heddle_market_time_left_seconds < 3600 and heddle_queue_pending_jobs
          + heddle_queue_running_jobs > 0)
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "Queue {{ $labels.queue }} has jobs, and credit for less than an hour."
          remedy: Add some with `heddle budget add`, or bid less with `heddle budget rate`.
