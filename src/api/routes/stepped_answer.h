#pragma once

#include <functional>

#include "api/routes/routes.h"

namespace heddle {

// Takes steps, with the event loop's other work in between, until one says that it has responded.
Handled answer_in_steps(const Call& call, const std::function<Result<bool>()>& step);

}  // namespace heddle
