#!/bin/bash
# For spark.executor.resource.gpu.discoveryScript. Spark hands these addresses to its tasks as device
# numbers, and CUDA numbers the GPUs in CUDA_VISIBLE_DEVICES from 0.
IFS=, read -ra gpus <<<"$CUDA_VISIBLE_DEVICES"
addresses=
for index in "${!gpus[@]}"; do addresses+="${addresses:+, }\"$index\""; done
echo "{\"name\": \"gpu\", \"addresses\": [$addresses]}"
