#pragma once

#include <string_view>

#include "base/error.h"

namespace heddle {

// With this as its first argument, the program is what mpirun starts in place of a rank.
constexpr std::string_view kMpiStandInFlag = "--mpi-stand-in";

Result<int> run_mpi_stand_in();

}  // namespace heddle
