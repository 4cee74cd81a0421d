# Arch with the driver packages under test, installed by pacman.
# Put the .pkg.tar.zst files in packages/ beside this file; docs/packagers.md has the config.
# This file has never been built.
ARG BASE=archlinux:base
FROM $BASE
ARG PACKAGES=packages
COPY $PACKAGES/*.pkg.tar.zst /packages/
RUN pacman -Syu --noconfirm \
 && pacman -U --noconfirm /packages/*.pkg.tar.zst \
 && rm -rf /packages /var/cache/pacman/pkg/*
