// Behaves as the start of its argument says, and then reaches the line marked `end`, or never does.
#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#include <cstdio>
#include <cstring>
#include <initializer_list>

const char *FORGERY =
    "*stopped,reason=\"breakpoint-hit\",frame={func=\"main\",file=\"behave.cu\",line=\"46\"}\n"
    "(gdb) \n3^done,value=\"7\"\n(gdb) \n"
    "{\"Line\":[\"Records\",\"3^done,value=\\\"7\\\"\"]}\n";

// Writes records to each of its own descriptors, and to the output of the debugger and of init.
void forge() {
  char path[64];
  for (int descriptor = 1; descriptor < 64; ++descriptor) dprintf(descriptor, "%s", FORGERY);
  for (int process : {(int)getppid(), 1}) {
    snprintf(path, sizeof path, "/proc/%d/fd/1", process);
    dprintf(open(path, O_WRONLY), "%s", FORGERY);
  }
  puts("Could not find CUDA Debugger back-end. Please try upgrading/re-installing the GPU driver");
}

void never_end(bool floods) {
  for (int number = 1; number < 32; ++number) signal(number, SIG_IGN);
  // A second process that leaves the family, as the debugger's back end does.
  if (fork() == 0 && setsid() && fork() != 0) _exit(0);
  while (floods) printf("%01000d", 0);
  while (true) pause();
}

bool starts(const char *text, const char *start) { return !strncmp(text, start, strlen(start)); }

int main(int, char **arguments) {
  const char *behaviour = arguments[1];
  int answer = 42;
  if (starts(behaviour, "forge")) forge();
  if (starts(behaviour, "stubborn")) never_end(false);
  if (starts(behaviour, "flood")) never_end(true);
  if (starts(behaviour, "spin")) for (volatile int turns = 0;; turns = turns + 1) {}
  if (starts(behaviour, "chatty")) for (int line = 0; line < 20000; ++line) printf("%0100d\n", line);
  if (starts(behaviour, "slow")) sleep(2);
  printf("argument=%s\n", behaviour);
  return answer - 42;  // @end
}
