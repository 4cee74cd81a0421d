# Debian with the driver packages under test, installed by apt.
# Put the .deb files in packages/ beside this file; docs/packagers.md has the config.
# Built from a debootstrapped trixie with Debian's driver 550; never run on a GPU.
ARG BASE=debian:trixie
FROM $BASE
ARG PACKAGES=packages
COPY $PACKAGES/*.deb /packages/
# The driver depends on contrib and non-free. Its recommendations would build a kernel module.
RUN find /etc/apt -name '*.sources' -o -name '*.list' \
      | xargs -r sed -i -E 's/ main$/ main contrib non-free non-free-firmware/' \
 && apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends /packages/*.deb \
 && rm -rf /packages /var/lib/apt/lists/*
