#pragma once

#include <optional>
#include <span>

#include "core/sched/ledger/queue_limits.h"

namespace heddle {

// Of the leaf's user_limit_factor, for its user's weight.
Room factor_limit(const Ledger& ledger, QueueId leaf, const std::string& user);

// Of the leaf's user_limit_factor, were `held` the user's too. It never stops the user's first task
// or gang with some resource, nor the first beside their masters, nor a master that returns to its
// workers.
std::optional<Breach> find_factor_breach(const Ledger& ledger, const JobAccount& job, QueueId leaf,
                                         const Need& need, const Room& held);

// Of the leaf's min_user_share. It is in the one resource of which the leaf has most, and stops
// only a user who has their part already, so that among those who wait one can always go on.
// The users of the `ousted` tasks, which are the leaf's, count as waiting.
std::optional<Breach> find_user_share_breach(const Ledger& ledger, const JobAccount& job,
                                             const Need& need, const Room& held,
                                             std::span<const Task* const> ousted = {});

}  // namespace heddle
