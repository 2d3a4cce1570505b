#pragma once

// Whether a task may start beside others. Each answer is worked out afresh from a list of tasks.

#include <set>
#include <span>
#include <string_view>
#include <vector>

#include "referee/state.h"

namespace heddle::referee {

// Each of these names what keeps `task` from starting beside `others`, or is empty.
std::string_view obstacle_on_node(const State& state, const Task& task,
                                  std::span<const Task> others);
std::string_view obstacle_in_queues(const State& state, const AllLimits& limits, const Task& task,
                                    std::span<const Task> others);

// Whether a task of the group, or for a gang all of it, surely has room beside `others`. It says no
// where the docs leave the answer open, as for a gang of several shapes that only just fits.
bool surely_fits(const State& state, std::size_t job, std::size_t group, std::vector<Task> others);

// Whether each of the job's tasks would surely start on the empty cluster, as it is now.
bool is_runnable(const State& state, std::size_t job);

// The jobs that this one may have to wait for however much room there is: those that fill a limit
// on running jobs, which count from their first start to their end, and the waiting jobs of a leaf
// that has no backfilling.
std::vector<std::size_t> jobs_in_the_way(const State& state, std::size_t job);
// Those, and the jobs in their way in turn, except the jobs of streams that came after this one.
std::set<std::size_t> all_jobs_in_the_way(const State& state, std::size_t job);

}  // namespace heddle::referee
