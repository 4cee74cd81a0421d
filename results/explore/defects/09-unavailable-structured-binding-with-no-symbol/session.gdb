break kernel
# Expect: a stop on the device
run
delete
break kernel.cu:32 if blockIdx.x == 0 && threadIdx.x == 0 && seen[0] == 0
# Expect: a stop on the device at kernel.cu:32
continue
# Expect: 2
print v20_0
