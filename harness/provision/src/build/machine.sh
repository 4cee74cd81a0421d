# Asks the machine that builds about itself. Its one argument is the question.
# shellcheck shell=sh
case $1 in
kills)
  # Prints how many processes were killed for lack of memory: in this cgroup, or else in all.
  group=
  while IFS=: read -r _ controllers path; do
    [ -n "$controllers" ] || group=$path
  done </proc/self/cgroup
  counts=/sys/fs/cgroup$group/memory.events
  [ -r "$counts" ] || counts=/proc/vmstat
  while read -r name count; do
    [ "$name" != oom_kill ] || echo "$count"
  done <"$counts"
  ;;
room)
  # A compiler that fails removes its files, so a disk that it filled has a little room again.
  # Writing finds a quota too, which the count of free blocks would not.
  head -c 33554432 /dev/zero >.room
  status=$?
  rm -f .room
  exit $status
  ;;
programs)
  : >.program && chmod +x .program && [ -x .program ]
  ;;
esac
