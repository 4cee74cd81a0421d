break kernel
# Expect: a stop on the device
run
delete
break kernel.cu:32 if blockIdx.x == 0 && threadIdx.x == 32 && seen[32] == 6
# Expect: a stop on the device at kernel.cu:32
continue
# Expect: 29674
print v33
