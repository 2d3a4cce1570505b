#pragma once

#include <string>

#include "referee/model.h"

namespace heddle::referee {

// The scenario for `heddle sim`, ending at `until`. The jobs of a stream that come later are left
// out, since reading them would take longer than the run.
std::string to_toml(const Model& model, Millis until);

}  // namespace heddle::referee
