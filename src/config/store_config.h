#pragma once

#include "codec/json.h"
#include "core/model/etcd_settings.h"
#include "core/model/retention.h"

namespace heddle {

// The tables [etcd] and [history].
Result<EtcdSettings> as_etcd(const Json& table);
Result<Retention> as_retention(const Json& table);

}  // namespace heddle
