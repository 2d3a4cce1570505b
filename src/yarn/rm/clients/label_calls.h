#pragma once

// The calls of ApplicationClientProtocol about node labels.

#include "yarn/rm/clients/client_call.h"

namespace heddle::yarn {

Result<> get_labels(const ClientCall& call);
Result<> get_labels_by_node(const ClientCall& call);
Result<> get_nodes_by_label(const ClientCall& call);

}  // namespace heddle::yarn
