// Programs that are more than one process.
#include <sys/wait.h>
#include <unistd.h>

#include "common.h"
#include "mode.h"

__global__ void stamp(int *data, int mark) {
  int lane = threadIdx.x;
  data[lane] += mark;  // @stamp
}

int stamp_and_show(int *data, int mark) {
  stamp<<<1, 32>>>(data, mark);
  show("data", data, 5);
  return 0;
}

int wait_for_child() {
  int status;
  return wait(&status) > 0 && WIFEXITED(status) ? WEXITSTATUS(status) : 1;
}

// The child owns the memory, and keeps it until the parent is done, or for ten seconds at most.
int borrow_from_child() {
  int to_parent[2], to_child[2];
  if (pipe(to_parent) != 0 || pipe(to_child) != 0) return 1;
  cudaIpcMemHandle_t handle;
  if (fork() == 0) {
    alarm(10);
    check(cudaIpcGetMemHandle(&handle, counting(32)));
    check(cudaDeviceSynchronize());
    bool is_sent = write(to_parent[1], &handle, sizeof handle) == sizeof handle;
    return is_sent && read(to_child[0], &handle, 1) == 1 ? 0 : 1;
  }
  close(to_parent[1]);
  if (read(to_parent[0], &handle, sizeof handle) != sizeof handle) return 1;
  void *data;
  check(cudaIpcOpenMemHandle(&data, handle, cudaIpcMemLazyEnablePeerAccess));
  stamp_and_show((int *)data, 400);
  check(cudaIpcCloseMemHandle(data));
  return write(to_child[1], "", 1) == 1 ? 0 : 1;
}

int main(int argc, char **argv) {
  Mode mode(argc, argv);
  if (mode.is("child")) return fork() == 0 ? stamp_and_show(counting(32), 100) : wait_for_child();
  if (mode.is("parent")) {
    int *data = counting(32);
    stamp_and_show(data, 100);
    pid_t child = fork();
    if (child == 0) _exit(0);
    int status;
    return waitpid(child, &status, 0) == child && status == 0 ? stamp_and_show(data, 200) : 1;
  }
  if (mode.is("exec")) execl(argv[0], argv[0], "replaced", nullptr);
  if (mode.is("replaced")) return stamp_and_show(counting(32), 300);
  if (mode.is("borrow")) return borrow_from_child();
  return 1;
}
