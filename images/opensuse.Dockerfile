# openSUSE with the driver packages under test, installed by zypper.
# Put the .rpm files in packages/ beside this file; docs/packagers.md has the config.
# This file has never been built.
ARG BASE=opensuse/tumbleweed
FROM $BASE
ARG PACKAGES=packages
COPY $PACKAGES/*.rpm /packages/
RUN zypper --non-interactive install --no-recommends --allow-unsigned-rpm \
      --auto-agree-with-licenses /packages/*.rpm \
 && zypper clean --all \
 && rm -rf /packages
