#pragma once

// The store's form in etcd: one RowStream, cut into compressed pieces at PREFIX/log/NUMBER.
// PREFIX/head says which pieces count, so a batch of any size takes effect with one small write.

#include <string>
#include <vector>

#include "store/etcd/campaign.h"
#include "store/etcd/compactor.h"
#include "store/etcd/etcd_client.h"
#include "store/etcd/proto/head.pb.h"
#include "store/etcd/row_stream.h"

namespace heddle::etcd {

struct StoredHead {
  pb::Head head;
  std::string bytes;  // Empty if the prefix has no head.
};

// Refuses one that is too old, or from a newer release.
Result<StoredHead> read_head(Client& client);
// Refuses one that an unfinished move has left, too.
Result<StoredHead> read_usable_head(Client& client);

// Some pieces from `first` on, unpacked and before `end`. None if piece `first` is gone.
Result<std::vector<std::string>> read_pieces(Client& client, std::int64_t first, std::int64_t end);

Error damaged_log(const Client& client, std::string_view how);

// The leader's end of the log. Each request is fenced by its term and by the head before it.
class LogWriter {
 public:
  LogWriter(Campaign& campaign, StoredHead stored);

  [[nodiscard]] const pb::Head& head() const { return stored_.head; }
  [[nodiscard]] const Compactor& compactor() const { return compactor_; }

  // What is added counts from the next seal. A failure drops all that was added since the last.
  Result<> add(std::string_view bytes);
  Result<> add_all(RowStream& rows);
  // Makes `next` the head, with its `end` set, and removes the pieces that it leaves out.
  Result<> seal(pb::Head next);

 private:
  void put_piece(pb::Transaction& transaction);
  Result<> write(pb::Transaction transaction, pb::Head next);
  Result<std::int64_t> settle(const pb::Transaction& transaction, const std::string& wanted);
  Error give_up(Error why, bool is_in_doubt);

  Campaign& campaign_;
  Client& client_;
  Compactor compactor_;
  StoredHead stored_;
  std::int64_t next_piece_;
  std::string unwritten_;
  std::int64_t revision_ = 0;  // Of the last write.
};

}  // namespace heddle::etcd
