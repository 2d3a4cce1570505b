#pragma once

#include "core/sched/ledger/ledger.h"

namespace heddle {

// Recounts every sum, and stops the process if one differs.
void audit_ledger(const Ledger& ledger);

}  // namespace heddle
