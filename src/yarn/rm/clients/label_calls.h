#pragma once

// The calls of ApplicationClientProtocol about node labels.

#include "yarn/rm/clients/client_call.h"
#include "yarn/translate/placement.h"

namespace heddle::yarn {

// Those that a node has, and the exclusive ones.
Names known_labels(const ClusterView& view);

Result<> get_labels(const ClientCall& call);
Result<> get_labels_by_node(const ClientCall& call);
Result<> get_nodes_by_label(const ClientCall& call);

}  // namespace heddle::yarn
