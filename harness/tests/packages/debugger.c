/* A stand-in for a cuda-gdb with no Python, which answers as if it stopped a program.
   FIRST runs at its start, and LAST when it is told to exit. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "statements.h"

int main(int count, char **arguments) {
  FIRST;
  int speaks_mi = 0;
  for (int index = 1; index < count; index++)
    speaks_mi |= strcmp(arguments[index], "--interpreter=mi2") == 0;
  if (!speaks_mi) return 1;

  char line[512];
  while (puts("(gdb) "), fflush(stdout), fgets(line, sizeof line, stdin)) {
    int token = atoi(line);
    if (strstr(line, "-exec-run"))
      printf("%d^running\n*stopped,reason=\"breakpoint-hit\"\n", token);
    else if (strstr(line, "-exec-continue"))
      printf("%d^running\n*stopped,reason=\"exited-normally\"\n", token);
    else if (strstr(line, "python"))
      printf("%d^error,msg=\"Python scripting is not supported\"\n", token);
    else if (strstr(line, "-gdb-exit"))
      break;
    else
      printf("%d^done\n", token);
  }
  LAST;
  return 0;
}
