# Ubuntu with the driver packages under test, installed by apt.
# Put the .deb files in packages/ beside this file; docs/packagers.md has the config.
# This file has never been built.
ARG BASE=ubuntu:24.04
FROM $BASE
ARG PACKAGES=packages
COPY $PACKAGES/*.deb /packages/
RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends /packages/*.deb \
 && rm -rf /packages /var/lib/apt/lists/*
