__global__ void scale(int *results, int factor) {
    int product = factor * threadIdx.x;
    results[threadIdx.x] = product + 1;  // @extension-store
}

extern "C" void launch(int *results, int factor) { scale<<<1, 32>>>(results, factor); }
