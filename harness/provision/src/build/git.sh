#!/bin/sh
# Stands for git in a project's build. The copy has no history, so a question about the revision,
# as for a version string, is put to the original. No other command reaches the original.
# warpcheck writes settings.sh for each build, so shellcheck cannot see its variables.
# shellcheck disable=SC1091,SC2154
here=${0%/*}/../..
. "$here/settings.sh"
read -r real <"$here/git-path"
read -r copy <"$here/built-in"
while [ "$1" = -C ] && cd "$2" 2>/dev/null; do shift 2; done

case " $* " in
# These answer with a path, by which the build could write into the original.
*" --show-toplevel "* | *git-dir* | *git-common-dir* | *" --git-path "* | *" --output"*) exec "$real" "$@" ;;
" describe "* | " log "* | " rev-list "* | " rev-parse "* | " show "* | " branch --show-current ") ;;
*) exec "$real" "$@" ;;
esac
folder=$(pwd -P)/
case $folder in "$copy"*) ;; *) exec "$real" "$@" ;; esac
# A repository that the build has cloned answers for itself.
if GIT_CEILING_DIRECTORIES=${copy%/*/} "$real" rev-parse --git-dir >/dev/null 2>&1; then
  exec "$real" "$@"
fi

# A folder that the build has made lies in the repository of the nearest one above it.
folder=$original/${folder#"$copy"}
until [ -d "$folder/" ]; do folder=${folder%/*}; done
cd "$folder" || exit
# `describe --dirty` rewrites the index, so it gets a copy.
index=$(mktemp -d "$here/tmp/XXXXXXXXXX")/index
cp -p "$("$real" rev-parse --git-path index 2>/dev/null)" "$index" 2>/dev/null
GIT_INDEX_FILE=$index GIT_OPTIONAL_LOCKS=0 exec "$real" "$@"
