#pragma once

#include "base/error.h"

namespace heddle {

// An error may name a key or a path from the input, which can be of any length. This leaves out
// the middle of each part that is long, before the error is shown or sent.
Error clipped(const Error& error);

}  // namespace heddle
