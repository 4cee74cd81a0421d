// Two kernels that an event orders across two streams. With an argument, as a CUDA graph.
#include "common.h"

__global__ void produce(int *data, int by) {
  int lane = threadIdx.x;
  data[lane] += by;  // @produce
}

__global__ void consume(int *data, int times) {
  int lane = threadIdx.x;
  int seen = data[lane];
  data[lane] = seen * times;  // @consume
}

int main(int count, char **) {
  bool as_graph = count > 1;
  int *data = counting(32);
  cudaStream_t first, second;
  cudaEvent_t produced, consumed;
  check(cudaStreamCreate(&first));
  check(cudaStreamCreate(&second));
  check(cudaEventCreate(&produced));
  check(cudaEventCreate(&consumed));

  if (as_graph) check(cudaStreamBeginCapture(first, cudaStreamCaptureModeGlobal));
  produce<<<1, 32, 0, first>>>(data, 100);
  check(cudaEventRecord(produced, first));
  check(cudaStreamWaitEvent(second, produced, 0));
  consume<<<1, 32, 0, second>>>(data, 2);
  check(cudaEventRecord(consumed, second));
  check(cudaStreamWaitEvent(first, consumed, 0));
  if (as_graph) {
    cudaGraph_t graph;
    cudaGraphExec_t runnable;
    check(cudaStreamEndCapture(first, &graph));
    check(cudaGraphInstantiateWithFlags(&runnable, graph, 0));
    check(cudaGraphLaunch(runnable, first));
  }
  show("data", data, 9);
}
