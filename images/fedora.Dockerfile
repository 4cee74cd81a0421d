# Fedora with the driver packages under test, installed by dnf.
# Put the .rpm files in packages/ beside this file; docs/packagers.md has the config.
# This file has never been built.
ARG BASE=fedora:42
FROM $BASE
ARG PACKAGES=packages
COPY $PACKAGES/*.rpm /packages/
# REPOSITORIES: release packages of the repositories that the driver depends on, such as RPM Fusion's.
ARG REPOSITORIES=
RUN if [ -n "$REPOSITORIES" ]; then dnf install -y $REPOSITORIES; fi \
 && dnf install -y --setopt=install_weak_deps=False /packages/*.rpm \
 && dnf clean all \
 && rm -rf /packages
