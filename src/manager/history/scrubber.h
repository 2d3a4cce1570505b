#pragma once

#include "os/timers.h"
#include "store/store.h"

namespace heddle {

// A job's environment leaves the store with the job's end, and a token when it is done with.
// Soon after, this has the store overwrite what its files still hold of them.
class Scrubber {
 public:
  Scrubber(Timers& timers, Store& store);

 private:
  void scrub_soon();

  Timers& timers_;
  Store& store_;
  Subscription timer_;
  Subscription commits_;
};

}  // namespace heddle
