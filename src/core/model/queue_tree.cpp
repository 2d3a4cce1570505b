#include "core/model/queue_tree.h"
#include "base/text.h"
#include "core/model/queue.h"

#include <algorithm>
#include <cctype>

namespace heddle {
namespace {

constexpr std::size_t kDeepestQueue = 16;
constexpr std::size_t kLongestQueueName = 64;
constexpr std::size_t kLongestQueuePath = 256;
constexpr std::string_view kEscapedRoot = "_root_";

bool stands_for_itself(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '-';
}

// Each name in a path becomes a cgroup's folder.
Result<> check_queue_name(std::string_view name, std::string_view path) {
  const bool is_plain = std::ranges::all_of(
      name, [](char letter) { return stands_for_itself(letter) || letter == '_'; });
  if (is_plain && name.size() <= kLongestQueueName && path.size() <= kLongestQueuePath) return {};
  return invalid(quote(path) + " cannot be a queue's path",
                 compose("join names with dots, as in \"research.ml\", each of up to {} ASCII "
                         "letters, digits, '_' and '-'",
                         kLongestQueueName));
}

// Whether an underscore in front of `rest` would be written like the start of an escape.
bool would_read_as_escape(std::string_view rest) {
  if (rest.size() < 4 || stands_for_itself(rest[3])) return false;
  return rest.starts_with("dot") || (rest[0] == 'x' && from_hex(rest.substr(1, 2)));
}

// Each byte that is not ASCII takes five letters, so an ordinary name in another script may not
// fit. Its start is kept, and then comes a hash of all of it (FNV-1a), after the escape of a NUL
// byte, which no name holds. Queues of stored jobs have these names, so this must never change.
std::string shortened(const std::string& escaped, std::string_view name) {
  constexpr std::size_t kKept = 40;
  std::uint64_t hash = 0xcbf2'9ce4'8422'2325;
  for (const char letter : name) {
    hash = (hash ^ static_cast<unsigned char>(letter)) * 0x100'0000'01b3;
  }
  return compose("{}_x00_{:016x}", escaped.substr(0, kKept), hash);
}

}  // namespace

std::string_view without_root(std::string_view path) {
  return path.starts_with("root.") ? path.substr(kRootPath.size() + 1) : path;
}

Result<std::string> parse_queue_path(std::string_view written) {
  if (written == kRootPath) return std::string(written);
  std::vector<std::string_view> names = split(written, '.');
  if (names.empty() || join(names, ".") != written) {
    return invalid(quote(written) + " has an empty name in it", "remove the extra dot");
  }
  if (names[0] == kRootPath) names.erase(names.begin());
  if (names[0] == kRootPath) {
    return invalid(quote(written) + " gives a child of the top queue the name 'root'",
                   "choose another name");
  }
  if (names.size() > kDeepestQueue) {
    return invalid(compose("{} is {} levels deep, and the limit is {}", quote(written),
                           names.size(), kDeepestQueue),
                   "make the tree flatter");
  }
  for (const std::string_view name : names) TRY(check_queue_name(name, written));
  return join(names, ".");
}

std::string to_queue_name(std::string_view name, bool is_first) {
  if (is_first && name == kRootPath) return std::string(kEscapedRoot);
  std::string escaped;
  for (std::size_t at = 0; at < name.size(); ++at) {
    const char letter = name[at];
    if (stands_for_itself(letter) ||
        (letter == '_' && name != kEscapedRoot && !would_read_as_escape(name.substr(at + 1)))) {
      escaped += letter;
    } else {
      escaped += letter == '.' ? "_dot_" : compose("_x{}_", to_hex(name.substr(at, 1)));
    }
  }
  const bool may_stay =
      escaped.size() <= kLongestQueueName || std::ranges::all_of(name, kIsPrintableAscii);
  return may_stay ? escaped : shortened(escaped, name);
}

std::vector<std::vector<QueueId>> children_by_queue(const ClusterSpec& cluster) {
  std::vector<std::vector<QueueId>> children(cluster.queues.size());
  for (std::uint32_t position = 1; position < cluster.queues.size(); ++position) {
    if (cluster.queues[position].is_vacant()) continue;
    children[raw(cluster.queues[position].parent)].push_back(QueueId{position});
  }
  return children;
}

std::vector<QueueId> in_tree_order(const ClusterSpec& cluster) {
  const std::vector<std::vector<QueueId>> children = children_by_queue(cluster);
  std::vector<QueueId> order;
  for (std::vector<QueueId> ahead{kRootQueue}; !ahead.empty();) {
    order.push_back(ahead.back());
    ahead.pop_back();
    const std::vector<QueueId>& below = children[raw(order.back())];
    ahead.insert(ahead.end(), below.rbegin(), below.rend());
  }
  return order;
}

QueueState state_in_effect(const ClusterSpec& cluster, QueueId id) {
  for (const QueueId above : cluster.lineage(id)) {
    if (cluster.at(above).state == QueueState::kStopped) return QueueState::kStopped;
  }
  return QueueState::kRunning;
}

}  // namespace heddle
