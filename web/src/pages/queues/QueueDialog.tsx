import type { Queue } from "../../api/types";
import { amounts, duration, number, percent } from "../../lib/format";
import { href } from "../../lib/route";
import { Dialog } from "../../ui/Dialog";
import { Facts } from "../../ui/Facts";

export function QueueDialog({ queue, onClose }: { queue: Queue; onClose: () => void }) {
  const after = queue.preempt_after_seconds;
  return (
    <Dialog title={`Queue ${queue.path}`} onClose={onClose}>
      <Facts
        of={{
          Guarantee: amounts(queue.min),
          Limit: amounts(queue.max),
          Share: amounts(queue.share),
          Use: amounts(queue.used),
          Demand: amounts(queue.demand),
          "Recent use":
            queue.due_cluster_hours &&
            `${percent((100 * queue.used_cluster_hours) / queue.due_cluster_hours)} of its due`,
          Weight: number(queue.weight),
          Policy: queue.policy,
          "CPU class": queue.cpu,
          Priority: `${number(queue.default_priority)} by default, at most ${number(queue.max_priority)}`,
          "Most running jobs": queue.max_running_jobs,
          "Preempts others": after === null ? "never" : `after ${duration(after)}`,
          "May be preempted": queue.preemptible ? "yes" : "no",
          "Tasks preempted":
            queue.preemptions &&
            `${number(queue.preemptions)}, losing ${duration(queue.lost_work_core_seconds)} of one core`,
        }}
      />
      <a href={href("/jobs", { queue: queue.parent ? queue.path : "" })}>See its jobs</a>
    </Dialog>
  );
}
