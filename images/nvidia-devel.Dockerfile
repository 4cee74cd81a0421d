# One of NVIDIA's devel images, for `toolkits = ["image"]`: its own nvcc and cuda-gdb.
# This file has never been built: the machines that warpcheck is tested on reach no registry.
#
#   [matrix]
#   images   = ["dockerfile:images/nvidia-devel.Dockerfile"]
#   toolkits = ["image"]
#   [build-args]
#   CUDA_IMAGE = "nvidia/cuda:12.8.0-devel-ubuntu24.04"
ARG CUDA_IMAGE=nvidia/cuda:13.0.1-devel-ubuntu24.04
FROM ${CUDA_IMAGE}

# The container toolkit prefers these libraries to the host's when they are newer, and a cell would
# then test another driver than its label says. For them, put `compat:VERSION` on the driver axis.
RUN rm -rf /usr/local/cuda/compat /usr/local/cuda-*/compat

# The rules in `plan` decide which drivers a toolkit may meet, and not the image's start-up check.
ENV NVIDIA_DISABLE_REQUIRE=1
