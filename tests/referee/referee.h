#pragma once

#include "referee/log.h"
#include "referee/model.h"
#include "referee/properties/property.h"

namespace heddle::referee {

// Holds the log against every property. It sees nothing else of the scheduler.
Verdict judge(const Model& model, const Log& log);

}  // namespace heddle::referee
