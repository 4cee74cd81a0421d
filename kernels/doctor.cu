// The kernel of `warpcheck doctor`, which loads doctor.ptx through the driver API and so needs no
// compiler. After a change here, run doctor.sh.
extern "C" __global__ void warpcheck_doctor(int *results, int factor) {
  int product = factor * (int)threadIdx.x;
  results[threadIdx.x] = product + 1;  // @store
}
