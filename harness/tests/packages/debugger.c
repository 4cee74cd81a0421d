/* A stand-in for a cuda-gdb with no Python, which answers as if it stopped a program and read
   the stored stop. FIRST runs at its start, and LAST when it is told to exit. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "statements.h"

int main(int count, char **arguments) {
  const char *scaled = "18", *code = "RET";
  int dies_of_a_core = 0;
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
    else if (strstr(line, "-cuda-focus-query"))
      printf("%d^done,CudaFocus={blockIdx=\"(0,0,0)\",threadIdx=\"(6,0,0)\"}\n", token);
    else if (strstr(line, "-stack-info-frame"))
      printf("%d^done,frame={func=\"scale\"}\n", token);
    else if (strstr(line, "-stack-list-frames"))
      printf("%d^done,stack=[frame={func=\"scale\"},frame={func=\"affine\"},"
             "frame={func=\"transform\"}]\n", token);
    else if (strstr(line, "-stack-list-variables"))
      printf("%d^done,variables=[{name=\"scaled\"}]\n", token);
    else if (strstr(line, "-data-evaluate-expression"))
      printf("%d^done,value=\"%s\"\n", token, scaled);
    else if (strstr(line, "disassemble"))
      printf("~\"%s\"\n%d^done\n", code, token);
    else if (strstr(line, "cudacore") && dies_of_a_core)
      abort();
    else if (strstr(line, "-gdb-exit"))
      break;
    else
      printf("%d^done\n", token);
  }
  LAST;
  return 0;
}
