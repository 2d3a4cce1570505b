#pragma once

#include <functional>
#include <memory>
#include <string>

#include "store/etcd/etcd_log.h"
#include "store/etcd/row_stream.h"

namespace heddle::etcd {

// The store in etcd, replayed into a SQLite file. The file has no name and is never synced, so it
// goes with the process, and a crash leaves nothing to trust.
class WorkingCopy {
 public:
  WorkingCopy(Client& client, std::string folder) : client_(client), folder_(std::move(folder)) {}

  // On success the copy is the store as it was at one moment during the call. After a failure, or
  // once `go_on` has said no, the next call carries on from there.
  Result<> catch_up(const std::function<bool()>& go_on);
  // To the latest schema. It cannot catch up after that.
  Result<> migrate();

  [[nodiscard]] const StoredHead& stored() const { return stored_; }
  [[nodiscard]] const std::shared_ptr<Sqlite>& database() const { return database_; }
  [[nodiscard]] RowStream& rows() const { return *rows_; }

 private:
  Result<> start_afresh();
  // False if the pieces that it needs have gone.
  Result<bool> follow_to_end(const std::function<bool()>& go_on);
  Result<> replay(const std::vector<std::string>& pieces);

  Client& client_;
  std::string folder_;
  StoredHead stored_;
  std::shared_ptr<Sqlite> database_;
  std::unique_ptr<RowStream> rows_;  // Null while the database is of no use.
  std::int64_t next_piece_ = 0;
  std::string part_of_row_;
};

}  // namespace heddle::etcd
