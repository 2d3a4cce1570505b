#pragma once

#include <cstdint>

#include "referee/model.h"

namespace heddle::referee {

// A seed gives the same scenario with every compiler.
Model generate(std::uint64_t seed);
Family family_of(std::uint64_t seed);

}  // namespace heddle::referee
