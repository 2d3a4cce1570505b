#pragma once

// What all channels and servers share: gRPC's start, its log, some settings, and the way in which
// operations complete.
//
// They complete on queues, and not through gRPC's callback API. In version 1.51 the threads behind
// that sleep for 100 ms after each idle second, which would delay a quiet cluster's next message.

#include <grpc/support/time.h>

#include <array>
#include <functional>
#include <string>
#include <utility>

#include "base/time.h"
#include "base/units.h"

namespace grpc {
class CompletionQueue;
}  // namespace grpc

namespace heddle::rpc {

constexpr int kMaxMessageBytes = 64 * kMiB;

// Call before anything else. gRPC then stays until the process ends. It may add a thread during any
// call that does work, so make those under a SignalBlock.
void start_grpc();

// What gRPC last logged on this thread. For some failures it gives no other reason.
std::string take_complaint();

// On the monotonic clock, where gRPC's std::chrono deadlines would move with the wall clock.
gpr_timespec deadline_after(Duration delay);

// One of gRPC's channel arguments.
using Setting = std::pair<const char*, int>;
extern const std::array<Setting, 4> kSettingsOfBothEnds;

// Every tag on a queue is a Completion made with new.
using Completion = std::function<void(bool succeeded)>;
// Calls and deletes them, until the queue is shut down and empty.
void run_completions(grpc::CompletionQueue& queue);

}  // namespace heddle::rpc
