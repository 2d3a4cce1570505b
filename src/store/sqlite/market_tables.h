#pragma once

// The market's accounts and ledger in SQLite.
//
// A tick may charge every queue, so amounts are kept by the page of 1024 accounts, not by the
// account. A page is its amounts in base 36 between commas, with 0 left out.

#include <vector>

#include "core/model/market.h"
#include "store/sqlite/sqlite.h"

namespace heddle {

Result<MarketRecord> load_market(Sqlite& database);
// Inside a transaction.
Result<> write_market(Sqlite& database, const MarketWrites& writes);
Result<std::vector<LedgerEntry>> read_ledger(Sqlite& database, AccountId account);

}  // namespace heddle
