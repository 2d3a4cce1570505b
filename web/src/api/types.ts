// The parts of the answers in docs/api.md that the pages use.

export type Bytes = string | { hex: string };
export type Amounts = Record<string, number>;
export type State = "pending" | "running" | "succeeded" | "failed" | "cancelled";
export type TaskCounts = Record<State | "total", number>;

export interface Warned {
  warnings?: string[];
}

export interface Caller {
  user: string;
  admin: boolean;
}

export interface Status {
  version: string;
  store_error: string | null;
  jobs: { pending: number; running: number } | null;
}

export interface Group {
  name: string;
  count: number;
  command: Bytes[];
  cores: number;
  memory_mib: number;
  resources: Amounts;
}

export interface Job {
  id: string;
  name: string;
  user: string;
  queue: string;
  state: State;
  application_id: string | null;
  tracking_url?: string | null;
  cancelling: boolean;
  why: string | null;
  notice: { taker: string; description: string; kill_at: number; called_off: boolean } | null;
  failure: { exit_status: number; message: string } | null;
  task_counts: TaskCounts;
  groups: Group[];
  priority: number;
  cpu: string;
  cpu_shares: number;
  cpu_seconds: number;
  time_limit_seconds: number | null;
  preemptions: number;
  submitted_at: number;
  started_at: number | null;
  ended_at: number | null;
}

export interface JobPage {
  total: number;
  jobs: Job[];
}

export interface Wait {
  estimated_start_at: number | null;
}

export interface Attempt {
  attempt: number;
  node: string | null;
  started_at: number | null;
  ended_at: number | null;
  reason: string | null;
  message: string | null;
  exit_code: number | null;
  cpu_seconds: number;
  used_memory_mib: number;
  peak_memory_mib: number;
}

export interface Task extends Attempt {
  group: string;
  index: number;
  state: State;
  earlier_attempts: Attempt[];
}

export interface Sample {
  at: number;
  cores: number;
  memory_mib: number;
  asked_cores: number;
  asked_memory_mib: number;
}

export interface LogSource {
  group: string;
  index: number;
  attempt: number;
}

export interface LogChunk extends LogSource {
  stream: "stdout" | "stderr";
  data: Bytes;
  dropped_bytes: number;
}

export interface LogPage {
  chunks: LogChunk[];
  preempted: (LogSource & { message: string })[];
  unreachable: (LogSource & { node: string; url: string | null })[];
  cursor: string;
  done: boolean;
}

export interface Point {
  at: number;
  nodes: number;
  cores: number;
  memory_mib: number;
  used_cores: number;
  reserved_cores: number;
  allocated_memory_mib: number;
  running_jobs: number;
  pending_jobs: number;
  running_tasks: number;
  pending_tasks: number;
}

export interface Overview {
  now: Point;
  series: Point[];
  reasons: { reason: string; label: string; jobs: number; tasks: number }[];
  reasons_sampled: boolean;
}

export interface Queue {
  path: string;
  parent: string | null;
  leaf: boolean;
  state: "running" | "stopped";
  min: Amounts;
  max: Amounts;
  share: Amounts;
  used: Amounts;
  demand: Amounts;
  running_jobs: number;
  pending_jobs: number;
  preemptions: number;
  lost_work_core_seconds: number;
  used_cluster_hours: number;
  due_cluster_hours: number;
  weight: number;
  policy: string;
  cpu: string;
  default_priority: number;
  max_priority: number;
  max_running_jobs: number | null;
  preempt_after_seconds: number | null;
  preemptible: boolean;
}

export interface ClusterNode {
  name: string;
  kind: "agent" | "nodemanager";
  state: string;
  trouble: string | null;
  until: number | null;
  address: string | null;
  cores: number;
  memory_mib: number;
  max_tasks: number;
  resources: Amounts;
  labels: string[];
  rack: string | null;
  zone: string | null;
  used: Amounts;
}

export interface Account {
  queue: string;
  balance: number;
  rate: number;
  rate_source: "set" | "file" | "default";
  effective_rate: number;
  share_percent: number;
  busy: boolean;
  last_charge: number;
  runs_out_at: number | null;
}

export interface Budget {
  charge: "used" | "flat" | "none";
  interval_seconds: number;
  price: number;
  next_tick_at: number;
  queues: Account[];
  warnings: string[];
}

export interface BudgetPoint {
  at: number;
  price: number;
  shares: Amounts;
  balances: Amounts;
}

export interface RatePreview {
  rate: number;
  effective_rate: number;
  share_percent: number;
  share_percent_if_busy: number;
  price: number;
  runs_out_at: number | null;
}

export interface Config {
  path: string | null;
  toml: string;
}

export interface Waits {
  mean_wait_s: number | null;
  max_wait_s: number | null;
  never_started: number;
}

export interface Summary extends Waits {
  median_wait_s: number | null;
  p95_wait_s: number | null;
  mean_bounded_slowdown: number | null;
  rejected: number;
  preemptions: number;
}

export interface Comparison {
  jobs: number;
  from: number;
  to: number;
  before: Summary;
  after: Summary;
  queues: { queue: string; jobs: number; before: Waits; after: Waits }[];
  warnings: string[];
}
